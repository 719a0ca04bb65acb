/** Calls one small method on as many classes as its argument says. With 0 the call is static. */
public final class Dispatch {
    private static final int CALLS = 20_000_000;

    interface Step {
        int apply(int value);
    }

    /** Each lambda is a class of its own. */
    static final Step[] KINDS = {v -> v + 1, v -> v + 2, v -> v + 3, v -> v + 4, v -> v + 5, v -> v + 6, v -> v + 7, v -> v + 8};

    static int add(int value) {
        return value + 1;
    }

    static int round(Step[] steps, boolean isStatic) {
        int value = 0;
        for (int i = 0; i < CALLS; i++) {
            value = (isStatic ? add(value) : steps[i & 7].apply(value)) ^ i;
        }
        return value;
    }

    public static void main(String[] args) {
        int classes = Integer.parseInt(args[0]), value = 0;
        Step[] steps = new Step[8];
        java.util.Arrays.setAll(steps, i -> KINDS[i % Math.max(classes, 1)]);
        for (int i = 0; i < 6; i++) {
            long start = System.nanoTime();
            value += round(steps, classes == 0);
            System.out.println("ms=" + (System.nanoTime() - start) / 1e6);
        }
        System.out.println("calls=" + CALLS + " value=" + value);
    }
}
