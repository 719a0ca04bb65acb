import java.util.SplittableRandom;

/** Keeps a cache of about 45 MB, replaces its entries at random, and makes short-lived garbage in between. */
public final class Collectors {
    static final byte[][] CACHE = new byte[100_000][];
    static final Object[] RECENT = new Object[64];

    public static void main(String[] args) {
        SplittableRandom random = new SplittableRandom(1);
        long start = System.nanoTime(), bytes = 0;
        for (int step = 0; step < 2_000_000; step++) {
            byte[] entry = new byte[16 << random.nextInt(8)];
            CACHE[random.nextInt(CACHE.length)] = entry;
            for (int i = 0; i < 16; i++) {
                RECENT[(step + i) & 63] = new int[8];
            }
            bytes += entry.length;
        }
        System.out.println("ms=" + (System.nanoTime() - start) / 1e6);
        System.out.println("bytes=" + bytes);
    }
}
