// Breaks the VM through Unsafe, in the way that its argument names.
import sun.misc.Unsafe;

public class Crash {
    static final Unsafe UNSAFE = unsafe();
    static final long WILD = 0x100_0000_0000L;
    static long sum;
    static Object[] kept = new Object[1];

    static Unsafe unsafe() {
        try {
            var field = Unsafe.class.getDeclaredField("theUnsafe");
            field.setAccessible(true);
            return (Unsafe) field.get(null);
        } catch (ReflectiveOperationException error) {
            throw new AssertionError(error);
        }
    }

    static long peek(long address) {
        return UNSAFE.getLong(address);
    }

    static void peekAfter(int rounds) {
        long valid = UNSAFE.allocateMemory(8);
        for (int i = 0; i <= rounds; i++) sum += peek(valid + (WILD - valid) * ((rounds - i - 1) >>> 31));
    }

    public static void main(String[] args) throws Exception {
        switch (args[0]) {
            case "native" -> peekAfter(0);
            case "compiled" -> peekAfter(50_000);
            case "collector" -> {
                // The class pointer of a live object.
                UNSAFE.putInt(kept[0] = new Object(), 8L, 8);
                System.gc();
            }
            default -> {
                System.out.println("ready");
                System.in.read();
            }
        }
    }
}
