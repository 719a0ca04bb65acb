// A NullPointerException says what could not be done and where the null came from, also once the code is hot.
import java.util.List;

public class NullMessages {
    static NullMessages shared;
    static int[][] grid = new int[3][];
    NullMessages next;
    long[] longs;
    int value;

    static String none(String text, Object[] rest, int count) {
        return null;
    }

    static void show(Runnable action) {
        try {
            action.run();
        } catch (NullPointerException e) {
            System.out.println(e.getMessage());
        }
    }

    int parameter(long wide, List<String> list, boolean replace) {
        return list.size();
    }

    static int replaced(String text) {
        text = none("", null, 0);
        return text.length();
    }

    static int local() {
        byte[] bytes = null;
        int index = 2;
        return bytes[index];
    }

    int field() {
        return next.next.value;
    }

    public static void main(String[] args) {
        NullMessages ring = new NullMessages();
        ring.next = ring;
        show(() -> shared.value++);
        show(() -> shared.next = null);
        show(() -> System.out.println(grid[1][0]));
        show(() -> grid[ring.value][2] = 1);
        show(() -> System.out.println(ring.longs.length));
        show(() -> ring.next.next.next.next.next.next.longs[0] = 1);
        show(() -> none("", null, 0).trim());
        show(() -> ((String) (Object) shared).concat("x"));
        show(() -> (args.length > 0 ? shared : ring.next.next.value > 0 ? ring : shared).toString());
        show(() -> ring.parameter(0, null, false));
        show(() -> replaced(""));
        show(NullMessages::local);
        show(() -> new NullMessages().field());
        show(() -> { throw null; });
        show(() -> { synchronized (shared) { ring.value++; } });
        show(() -> { throw new NullPointerException(); });
        show(() -> ((java.util.function.ToIntFunction<String>) String::length).applyAsInt(null));
        show(() -> System.arraycopy(null, 0, grid, 0, 0));
        java.util.Set<String> messages = new java.util.TreeSet<>();
        for (int i = 0; i < 60_000; i++) {
            try {
                ring.value += (i % 8 == 0 ? new NullMessages() : ring).field();
            } catch (NullPointerException e) {
                messages.add(e.getMessage());
            }
        }
        System.out.println(messages);
    }
}
