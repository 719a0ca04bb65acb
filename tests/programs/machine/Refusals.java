// What the VM's own natives say to arguments that make no sense.
import java.io.InputStream;
import java.lang.reflect.*;
import sun.misc.*;

public class Refusals {
    interface Attempt { Object run() throws Throwable; }

    static class Failing { static int value = Integer.parseInt("none"); }
    static class Heir extends Failing { static int own; }

    static void show(Attempt attempt) {
        try {
            System.out.println(attempt.run());
        } catch (SecurityException refusal) {
            System.out.println(refusal.getClass() + " " + refusal.getMessage().contains("java.lang"));
        } catch (Throwable refusal) {
            System.out.println(refusal + ", from " + refusal.getCause());
        }
    }

    public static void main(String[] args) throws Exception {
        show(() -> { Array.set(new String[1], 0, 1); return null; });
        show(() -> { Array.set(new int[1], 0, 1L); return null; });
        show(() -> { Array.setInt(new Object[1], 0, 1); return null; });
        show(() -> Array.getInt(new Integer[] {1}, 0));
        show(() -> Array.getInt(new long[1], 0));
        show(() -> Array.newInstance(void.class, 1));
        show(() -> Array.newInstance(int.class, new int[256]));

        show(() -> Heir.own);
        show(() -> Heir.own);

        // With no name given, only the VM sees that the package is the JDK's.
        try (InputStream file = Object.class.getResourceAsStream("Void.class")) {
            byte[] bytes = file.readAllBytes();
            show(() -> new Assembler.Loader().define(bytes));
        }

        Field instance = Unsafe.class.getDeclaredField("theUnsafe");
        instance.setAccessible(true);
        Unsafe unsafe = (Unsafe) instance.get(null);
        show(() -> unsafe.allocateInstance(Class.class));
        show(() -> unsafe.objectFieldOffset(Heir.class.getDeclaredField("own")));
        show(() -> unsafe.staticFieldOffset(String.class.getDeclaredField("hash")));
        show(() -> new Signal("PWR").getNumber());
    }
}
