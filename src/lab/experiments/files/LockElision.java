/** Joins two strings in a local StringBuffer, a million times in each round. */
public final class LockElision {
    private static int join(String first, String second) {
        StringBuffer buffer = new StringBuffer();
        buffer.append(first);
        buffer.append(second);
        return buffer.toString().length();
    }

    public static void main(String[] args) {
        long length = 0;
        for (int round = 0; round < 6; round++) {
            long start = System.nanoTime();
            for (int i = 0; i < 1_000_000; i++) {
                length += join("lock ", "elision");
            }
            System.out.println("ms=" + (System.nanoTime() - start) / 1e6);
        }
        System.out.println("length=" + length);
    }
}
