// flags: -Xmx16m
// The heap fills up in compiled code, whose handlers and finally blocks read objects that it has never allocated.
public class FullHeapHandler {
    static final class Link { Link next; }
    static final class Tally { long count; Tally peer; final long[] last = new long[4]; }

    static Link chain;
    static int finallyRuns;

    /** Negative if the heap is full. */
    static long grow(int value) {
        Tally tally = new Tally();
        tally.peer = new Tally();
        tally.peer.count = value;
        tally.last[2] = 2L * value;
        try {
            try {
                Link link = new Link();
                link.next = chain;
                chain = link;
            } finally {
                finallyRuns += tally.last[2] == 2L * value ? 1 : 0;
            }
        } catch (OutOfMemoryError error) {
            chain = null;
            return tally.peer.count == value ? -1 : -2;
        }
        return tally.peer.count;
    }

    /** Until compiled code runs, the error may also come from the allocations before the try block. */
    static void warmUp() {
        for (int i = 0; i < 200_000; i++) {
            grow(i);
            chain = null;
        }
    }

    public static void main(String[] args) {
        warmUp();
        for (int round = 0; round < 3; round++) {
            finallyRuns = 0;
            int calls = 0;
            long result;
            do result = grow(calls++); while (result >= 0);
            System.out.println(result + " " + (finallyRuns == calls));
            warmUp();
        }
    }
}
