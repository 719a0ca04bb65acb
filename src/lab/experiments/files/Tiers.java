/** Computes the same square twice, through a call, five million times in each round. */
public final class Tiers {
    static int square(int x) {
        return x * x;
    }

    static int twice(int a, int b) {
        return square(a + b) + square(a + b);
    }

    static int round() {
        int value = 1;
        for (int i = 0; i < 5_000_000; i++) {
            value ^= twice(i, value >>> 3);
        }
        return value;
    }

    public static void main(String[] args) {
        int value = 0;
        for (int i = 0; i < 4; i++) {
            long start = System.nanoTime();
            value += round();
            System.out.println("ms=" + (System.nanoTime() - start) / 1e6);
        }
        System.out.println("value=" + value);
    }
}
