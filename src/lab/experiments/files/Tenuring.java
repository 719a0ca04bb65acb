/** Keeps one batch of objects, and then fills the nursery with garbage several times. */
public final class Tenuring {
    static Object[] batch;
    static Object garbage;

    public static void main(String[] args) {
        // What the JDK has allocated so far moves to the mature space, out of the way.
        System.gc();
        batch = new Object[1000];
        for (int i = 0; i < batch.length; i++) {
            batch[i] = new byte[1000];
        }
        for (int i = 0; i < 200_000; i++) {
            garbage = new byte[1000];
        }
    }
}
