// Exceptions pass through compiled, inlined and reflective frames, and their traces show every Java frame.
import java.lang.reflect.InvocationTargetException;

public class Unwinding {
    static final Object LOCK = new Object();
    static int finished;

    static int leaf(int value) {
        if (value % 7 == 0) throw new IllegalArgumentException("" + value);
        return value;
    }

    static int guarded(int value, int depth) {
        try {
            synchronized (LOCK) {
                return depth == 0 ? leaf(value) : guarded(value, depth - 1) + 1;
            }
        } finally {
            finished++;
        }
    }

    static int reflective(int value) throws Exception {
        try {
            return (Integer) Unwinding.class.getDeclaredMethod("guarded", int.class, int.class).invoke(null, value, 3);
        } catch (InvocationTargetException e) {
            throw (Exception) e.getCause();
        }
    }

    public static void main(String[] args) throws Exception {
        long sum = 0;
        Exception last = null;
        for (int i = 0; i < 50_000; i++) {
            try {
                sum += i % 100 == 1 ? reflective(i) : guarded(i, i % 5);
            } catch (IllegalArgumentException e) {
                sum -= e.getMessage().length();
                last = e;
            }
        }
        System.out.println(sum + " " + finished + " " + Thread.holdsLock(LOCK));
        for (StackTraceElement frame : last.getStackTrace()) System.out.println(frame);
    }
}
