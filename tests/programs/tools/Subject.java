// Holds a known heap and a known lock, says when it does, and ends when its input does.
public class Subject {
    static final class Marker {
        final long number;
        final String label = "marker";

        Marker(long number) {
            this.number = number;
        }
    }

    static final Marker[] MARKERS = new Marker[1234];
    /** Longer than a segment of a heap dump. */
    static final int[] SQUARES = new int[1_500_000];

    static synchronized void await() throws java.io.IOException {
        System.out.println("ready");
        System.in.read();
    }

    public static void main(String[] args) throws Exception {
        java.util.Arrays.setAll(MARKERS, Marker::new);
        java.util.Arrays.setAll(SQUARES, index -> index % 1000 * (index % 1000));
        Runtime.getRuntime().addShutdownHook(new Thread(() -> System.out.println("hook")));
        if (args.length > 0) System.out.println(new long[1 << 28].length);
        await();
    }
}
