/** Threads take turns at fighting over a lock and leaving it alone, so that it keeps turning fat and thin again. */
public class CalmLocks {
    static final Object LOCK = new Object();
    static long count, misheld;
    static Object garbage;

    static void work(int seed) {
        try {
            for (int i = seed; i < seed + 400_000; i++) {
                synchronized (LOCK) {
                    long before = count;
                    synchronized (LOCK) {
                        if (i % 50 == 0) LOCK.notify();
                        if (i % 997 == 0) Thread.yield();
                        if (!Thread.holdsLock(LOCK)) misheld++;
                    }
                    count = before + 1;
                    if (i % 4001 == 0) LOCK.wait(0, 1);
                }
                if (Thread.holdsLock(LOCK)) misheld++;
                if (i % 64 == 0) garbage = new long[500];
            }
        } catch (InterruptedException impossible) {
            throw new AssertionError(impossible);
        }
    }

    public static void main(String[] args) throws Exception {
        Thread[] threads = new Thread[4];
        for (int i = 0; i < threads.length; i++) {
            int seed = i * 1000;
            (threads[i] = new Thread(() -> work(seed))).start();
        }
        for (Thread thread : threads) thread.join();
        System.out.println(count + " " + misheld);
    }
}
