// flags: -Xmx16m
// A class whose initialiser runs out of heap fails for good, also for a thread that waits for it. One that could not even be
// loaded then, or a thread that could not be made, works once there is room again.
import java.util.concurrent.CountDownLatch;

public class FullHeapInitialisation {
    static Object[] hoard;
    static final CountDownLatch begun = new CountDownLatch(1);

    static void fill() {
        for (int length = 1 << 16; length > 0; length /= 4) {
            try {
                while (true) {
                    Object[] link = new Object[length];
                    link[0] = hoard;
                    hoard = link;
                }
            } catch (OutOfMemoryError error) {
                // A shorter one may fit.
            }
        }
    }

    static class Greedy {
        static final long[] TABLE;
        static {
            begun.countDown();
            TABLE = new long[1 << 26];
        }
    }

    static class Heir extends Greedy {
        static int touched;
    }

    static class Late {
        static int value = 42;
    }

    static String attempt(Runnable action) {
        try {
            action.run();
            return "succeeded";
        } catch (Throwable thrown) {
            return thrown.getClass().getSimpleName();
        }
    }

    public static void main(String[] args) throws Exception {
        String[] seen = new String[1];
        Thread rival = new Thread(() -> {
            while (begun.getCount() > 0) Thread.yield();
            seen[0] = attempt(() -> System.out.println(Greedy.TABLE.length));
        });
        rival.start();
        System.out.println("first use: " + attempt(() -> System.out.println(Greedy.TABLE.length)));
        rival.join();
        System.out.println("rival: " + seen[0]);
        System.out.println("subclass: " + attempt(() -> Heir.touched++));

        int[] runs = new int[1];
        Runnable work = () -> runs[0]++;
        Thread prepared = new Thread(work), spare = new Thread(work);
        spare.start();
        spare.join();
        boolean loaded = false, made = false, started = false;
        fill();
        try {
            loaded = Late.value == 42;
        } catch (OutOfMemoryError error) {
            // It is tried again below.
        }
        try {
            made = new Thread(work) != null;
        } catch (OutOfMemoryError error) {
            // So is this.
        }
        try {
            prepared.start();
            started = true;
            prepared.join();
        } catch (OutOfMemoryError error) {
            // Starting may or may not allocate.
        }
        hoard = null;
        System.out.println("in a full heap: loaded " + loaded + ", made " + made);
        System.out.println("a thread has run if it started: " + (runs[0] == (started ? 2 : 1)) + ", alive " + prepared.isAlive());
        Thread later = new Thread(() -> System.out.println("later: " + Late.value));
        later.start();
        later.join();
    }
}
