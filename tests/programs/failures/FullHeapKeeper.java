// flags: -Xmx16m
// In a full heap, compiled code goes on keeping objects that it allocates only at the last moment. It does so on many threads at once.
public class FullHeapKeeper implements Runnable {
    static final int THREADS = 24;
    static volatile boolean haveAllStarted;

    static final class Link { Link next; long a, b, c, d, e, f, g, h, i, j, k, l; }

    Link chain;
    int begun, finished;
    boolean isBalanced;

    void step(int value) {
        Link link = new Link();
        link.a = value;
        try {
            begun++;
            if ((value & 1) == 0) {
                link.next = chain;
                chain = link;
            }
        } finally {
            finished += link.a == value ? 1 : 0;
        }
    }

    public void run() {
        while (!haveAllStarted) Thread.yield();
        try {
            for (int value = 0; ; value++) step(value);
        } catch (OutOfMemoryError full) {
            isBalanced = begun == finished;
        }
    }

    public static void main(String[] args) throws Exception {
        FullHeapKeeper warm = new FullHeapKeeper();
        for (int value = 0; value < 2_000_000; value++, warm.chain = null) warm.step(value);
        FullHeapKeeper[] keepers = new FullHeapKeeper[THREADS];
        Thread[] threads = new Thread[THREADS];
        for (int i = 0; i < THREADS; i++) threads[i] = new Thread(keepers[i] = new FullHeapKeeper());
        for (Thread thread : threads) thread.start();
        haveAllStarted = true;
        for (Thread thread : threads) thread.join();
        int balanced = 0;
        for (FullHeapKeeper keeper : keepers) {
            keeper.chain = null;
            balanced += keeper.isBalanced ? 1 : 0;
        }
        System.out.println(balanced + " threads ran every finally block");
    }
}
