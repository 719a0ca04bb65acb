// More references than registers stay live across allocations, calls and loops, and travel as arguments.
public class MovingRoots {
    static final class Cell {
        final long value;
        Cell next;
        Cell(long value, Cell next) { this.value = value; this.next = next; }
    }

    static Cell sink;

    static Cell make(long value) { return sink = new Cell(value, null); }

    static long fold(int depth, Cell a, double x, Cell b, Cell c, long y, Cell d, Cell e, float z, Cell f, Cell g, Cell h, int w) {
        Cell fresh = make(a.value + w);
        if (depth > 0) return fold(depth - 1, h, x + 1, a, b, y * 3, fresh, d, z * 2, e, f, g, w + 1) * 31 + c.value + a.value;
        return fresh.value + (long) x + y + (long) z + b.value - c.value + d.value - e.value + f.value - g.value + h.value;
    }

    static long juggle(int seed) {
        Cell a = make(seed), b = make(1), c = make(2), d = make(3), e = make(4), f = make(5), g = make(6), h = make(7);
        Cell i = make(8), j = make(9), k = make(10), l = make(11), m = make(12), n = make(13), o = make(14), p = make(15);
        long sum = 0;
        for (int trip = 0; trip < 4; trip++) {
            Cell first = a;
            a = b; b = c; c = d; d = e; e = f; f = g; g = h; h = i; i = j; j = k; k = l; l = m; m = n; n = o; o = p;
            p = new Cell(first.value + trip, first);
            long[] scratch = new long[1 + (seed + trip) % 9];
            scratch[0] = p.next.value;
            sum = sum * 31 + scratch[0] + scratch[scratch.length - 1] + fold(trip, a, 0.5, c, e, sum, g, i, 1.5f, k, m, o, seed);
        }
        return sum + a.value + b.value + c.value + d.value + e.value + f.value + g.value + h.value
                + i.value + j.value + k.value + l.value + m.next.value + n.next.value + o.next.value + p.next.value;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int seed = 0; seed < 12_000; seed++) sum = sum * 31 + juggle(seed);
        System.out.println(sum);
    }
}
