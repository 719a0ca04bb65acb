// Calls into C and back through the JNI function table, while collections move every object that C code knows of.
import java.nio.ByteBuffer;
import java.util.Arrays;

public class Natives {
    static class Base {
        String name() { return "base"; }
    }

    static class Derived extends Base {
        boolean flag;
        byte small;
        char letter;
        short medium;
        float ratio;
        long large;
        static double total;
        Object link;

        Derived(byte small, float ratio, long large) {
            this.small = small;
            this.ratio = ratio;
            this.large = large;
        }

        String name() { return "derived"; }
    }

    static Object sink;

    static void churn() {
        for (int i = 0; i < 2000; i++) sink = new byte[1000];
        System.gc();
    }

    static double sum(int a, double b, long c, float d, int e, int f, int g, double h, double i, double j, double k, double l, double m, double n, short o) {
        return a + b + c + d + e + f + g + h + i + j + k + l + m + n + o;
    }

    static void fail(String message) {
        throw new IllegalStateException(message);
    }

    static native double many(int a, double b, long c, float d, int e, int f, int g, double h, double i, double j, double k, double l, double m, double n, short o);
    static native byte narrow(int value);
    static native char narrow(long value);
    static native Derived build();
    static native String names(Derived object);
    static native String reverse(String text);
    static native int[] squares(int[] values);
    static native Object[] repeat(Object value, int count);
    static native String references(Object kept);
    static native String recover();
    static native void outOfBounds(int[] values);
    static native ByteBuffer buffer();
    static native boolean locks(Object object);
    static native String fromOtherThread();
    static native int registered(int value);
    synchronized native boolean isLocked();
    static native void missing();
    static native int recurse(int depth);
    static native void overflowInC(int depth);

    public static void main(String[] args) {
        System.load(args[0]);
        if (args.length > 1) overflowInC(0);
        System.out.println(many(1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, (short) -15));
        System.out.println(narrow(0x1f0) + " " + (int) narrow(-2L));
        Derived built = build();
        System.out.println(built.flag + " " + built.small + " " + built.letter + " " + built.medium + " " + built.ratio + " " + built.large + " "
            + Derived.total + " " + (built.link == built) + " " + names(built));
        System.out.println(reverse("a\0é€").chars().boxed().toList());
        int[] values = {1, 2, 3, 4};
        System.out.println(Arrays.toString(squares(values)) + " " + Arrays.toString(values));
        System.out.println(Arrays.toString(repeat("x", 3)) + " " + references(new StringBuilder("kept")));
        System.out.println(recover());
        try {
            outOfBounds(values);
        } catch (ArrayIndexOutOfBoundsException e) {
            System.out.println("bounds in " + e.getStackTrace()[0].getMethodName());
        }
        System.out.println(buffer().get(2) + " " + locks(built) + " " + new Natives().isLocked() + " " + registered(20));
        String visitor = fromOtherThread();
        synchronized (Thread.class) {
            System.out.println(visitor);
        }
        try {
            recurse(0);
        } catch (StackOverflowError e) {
            System.out.println("overflow, then " + recurse(-100));
        }
        try {
            missing();
        } catch (UnsatisfiedLinkError e) {
            System.out.println(e.getMessage());
        }
    }
}
