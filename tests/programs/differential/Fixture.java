import java.lang.reflect.Method;

/** What generated programs work on, and the driver that prints a checksum for each. */
public class Fixture {
    static class Node {
        int a;
        long b;
        byte c;
        Node next;
        Object any;

        Node(int a) { this.a = a; }
        Node(int a, Node next) { this.a = a; this.next = next; }
        int weigh(int x) { return a + x; }
        synchronized int bump(int x) { return a += x; }
        synchronized int divide(int x) { return a / x; }
    }

    static class Heavy extends Node implements Cloneable {
        double mass = 1.5;

        Heavy(int a) { super(a); }
        int weigh(int x) { return a * 3 - x + (int) mass; }
        Node copy() {
            try { return (Node) clone(); } catch (CloneNotSupportedException impossible) { return null; }
        }
    }

    static final class Leaky extends Node {
        Leaky(int a) { super(a); }
        int weigh(int x) { if ((x & 15) == 3) kept = this; return a ^ x; }
    }

    static final class Pair {
        static final Pair EMPTY = new Pair(7, null);
        final int value;
        final Node node;

        Pair(int value, Node node) { this.value = value; this.node = node; }
        Pair plus(int x) { return new Pair(value + x, node); }
        static Pair of(int x) { return (x & 3) == 0 ? EMPTY : new Pair(x, null); }
    }

    record Span(int from, long to) { }

    static final class Signal extends RuntimeException {
        final int code;

        Signal(int code) { super(null, null, false, false); this.code = code; }
    }

    static int tick, sum;
    static volatile int flag;
    static Node kept;
    static Object sink;
    static int[] table;

    /** Starts each tick. */
    static void prepare() { }

    static void note(long value) { sum = sum * 31 + (int) (value ^ value >>> 32); }

    static int apply(java.util.function.IntUnaryOperator function, int x) { return function.applyAsInt(x); }

    static int total(int... values) {
        int total = 0;
        for (int value : values) total = total * 5 + value;
        return total;
    }

    /** These two are recursive, and only borrow their argument. */
    static int peek(Node node, int depth) {
        if (depth == 0) return node.c++ + new int[node.a & 15].length + (node.next == null ? 0 : node.next.a);
        sink = sink instanceof int[] ? sink : new int[] {depth};
        return peek(node, depth - 1) + (tick == 520 ? 100 / (node.a & 1) : 1);
    }

    static Node fresh(int x, Node next) { return new Node(x, next); }

    static Pair split(int x, int depth) {
        if (depth == 0) return Pair.of(x);
        Pair left = split(x >> 1, depth - 1), right = split(x + 1, depth - 1);
        return new Pair(left.value * 3 + right.value, left.node);
    }

    static int[] ends(int x, int depth) {
        if (depth == 0) return tick == 610 ? table : new int[] {x, x >> 3};
        int[] left = ends(x + 1, depth - 1), right = ends(x * 3, depth - 1);
        left[1] ^= right[0];
        return left[0] < right[1] ? left : new int[] {right[0], left[1]};
    }

    static Node pick(int x, int depth) {
        if (depth == 0) return (x & 31) == 0 ? kept : new Node(x);
        Node left = pick(x >> 1, depth - 1), right = pick(x + tick, depth - 1);
        right.a++;
        return (left.a & 2) == 0 ? left : right;
    }

    static int scan(int[] numbers, int depth) { return depth == 0 ? numbers[0]++ : numbers[depth] + scan(numbers, depth - 1); }

    /** Recursive, so that its argument escapes. */
    static int digest(Object object, int depth) {
        if (object == null || depth == 0) return 1;
        int locked = Thread.holdsLock(object) && !(object instanceof Integer) ? 99 : 0;
        if (object instanceof Node node) {
            return locked + node.a + (int) node.b + node.c + 3 * digest(node.next, depth - 1) + 7 * digest(node.any, depth - 1);
        }
        if (object instanceof Pair pair) return pair.value + digest(pair.node, depth - 1);
        if (object instanceof int[] numbers) return java.util.Arrays.hashCode(numbers);
        if (object instanceof Object[] objects) return objects.length + (objects.length > 0 ? digest(objects[0], depth - 1) : 0);
        return object.hashCode();
    }

    public static void main(String[] programs) throws Exception {
        for (String program : programs) {
            Method run = Class.forName(program).getDeclaredMethod("run");
            sum = flag = 0;
            kept = new Node(5);
            sink = null;
            table = new int[24];
            run.invoke(null);
            System.out.println(program + " " + sum);
        }
    }
}
