/** Allocates small objects on as many threads as its argument says. They share the work. */
public final class Allocation {
    private static final int OBJECTS = 4_000_000;

    record Item(int tag, long value) {}

    /** Each object stays reachable for a moment, so that the compiler cannot remove it. */
    static void allocate(Item[] ring, int count) {
        for (int i = 0; i < count; i++) {
            ring[i & 255] = new Item(i, i);
        }
    }

    public static void main(String[] args) throws InterruptedException {
        Thread[] threads = new Thread[Integer.parseInt(args[0])];
        for (int round = 0; round < 4; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < threads.length; i++) {
                threads[i] = new Thread(() -> allocate(new Item[256], OBJECTS / threads.length));
                threads[i].start();
            }
            for (Thread thread : threads) {
                thread.join();
            }
            System.out.println("ms=" + (System.nanoTime() - start) / 1e6);
        }
        System.out.println("objects=" + OBJECTS);
    }
}
