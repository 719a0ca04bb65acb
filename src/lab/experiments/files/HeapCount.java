/** Creates a million objects, none of which outlives the call that made it, and prints the time that took. */
public final class HeapCount {
    static final class User {
        int id;
    }

    private static int visit(int id) {
        User user = new User();
        user.id = id;
        return user.id;
    }

    public static void main(String[] args) {
        long sum = 0;
        long start = System.nanoTime();
        for (int i = 0; i < 1_000_000; i++) {
            sum += visit(i);
        }
        long nanos = System.nanoTime() - start;
        if (sum != 499_999_500_000L) {
            throw new AssertionError(sum);
        }
        System.out.println("ms=" + nanos / 1e6);
    }
}
