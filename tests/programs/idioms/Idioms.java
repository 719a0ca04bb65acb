import java.lang.management.ManagementFactory;
import java.util.*;
import java.util.function.*;
import java.util.stream.*;

/** Everyday ways to make short-lived objects. Prints the heap bytes that each takes for one call, once it is warm. */
public class Idioms {
    record Pair<A, B>(A first, B second) { }

    record Range(int from, int to) implements Iterable<Integer> {
        public Iterator<Integer> iterator() {
            return new Iterator<>() {
                int next = from;

                public boolean hasNext() { return next < to; }
                public Integer next() { return next++; }
            };
        }
    }

    record Complex(double re, double im) {
        Complex plus(Complex other) { return new Complex(re + other.re, im + other.im); }
        Complex times(Complex other) { return new Complex(re * other.re - im * other.im, re * other.im + im * other.re); }
    }

    record Cell(int row, int column) { }

    record Stats(long sum, int depth) { }

    record Tree(int value, Tree left, Tree right) {
        static Tree of(int depth) { return depth == 0 ? null : new Tree(depth, of(depth - 1), of(depth - 1)); }

        Stats stats() {
            if (left == null) return new Stats(value, 1);
            Stats one = left.stats(), other = right.stats();
            return new Stats(one.sum + other.sum + value, 1 + Math.max(one.depth, other.depth));
        }
    }

    sealed interface Shape { }

    record Circle(int radius) implements Shape { }

    record Box(int width, int height) implements Shape { }

    static final class Cursor {
        final int[] data;
        int position;

        Cursor(int[] data) { this.data = data; }
    }

    static final class Scope implements AutoCloseable {
        final int entered = depth++;

        public void close() { depth = entered; }
    }

    static final class Settings {
        int width, height;

        Settings width(int width) { this.width = width; return this; }
        Settings height(int height) { this.height = height; return this; }
        Box build() { return new Box(width, height); }
    }

    static int depth;
    static final int[] NUMBERS = IntStream.range(0, 16).map(i -> i * 1009).toArray();
    static final List<Integer> LIST = new ArrayList<>(IntStream.of(NUMBERS).boxed().toList());
    static final List<Integer> LINKED = new LinkedList<>(LIST), FIXED = List.copyOf(LIST);
    static final Deque<Integer> DEQUE = new ArrayDeque<>(LIST);
    static final Map<Integer, Integer> HASHED = new HashMap<>(), SORTED = new TreeMap<>();
    static final Map<Long, Integer> CONCURRENT = new java.util.concurrent.ConcurrentHashMap<>();
    static final Map<Cell, Integer> GRID = new HashMap<>();
    static final Map<List<Integer>, Integer> BY_LIST = new HashMap<>();
    static final String[] WORDS = {"alpha", "beta", "gamma", "delta"};
    static final Tree TREE = Tree.of(5);

    static {
        for (int i = 0; i < 16; i++) {
            HASHED.put(1000 + i, i);
            SORTED.put(1000 + i, i);
            CONCURRENT.put(1000L + i, i);
            GRID.put(new Cell(i & 3, i >> 2), i);
            BY_LIST.put(List.of(i & 3, i >> 2), i);
        }
    }

    static int sum(Iterable<Integer> values) {
        int sum = 0;
        for (int value : values) sum += value;
        return sum;
    }

    static int largest(int first, int... rest) {
        for (int value : rest) first = Math.max(first, value);
        return first;
    }

    static int[] divide(int dividend, int divisor) { return new int[] {dividend / divisor, dividend % divisor}; }

    static long[] fibonacci(int n) {
        if (n == 0) return new long[] {0, 1};
        long[] half = fibonacci(n / 2);
        long even = half[0] * (2 * half[1] - half[0]), odd = half[0] * half[0] + half[1] * half[1];
        return n % 2 == 0 ? new long[] {even, odd} : new long[] {odd, even + odd};
    }

    static Cell find(Tree tree, int value, int level) {
        if (tree == null) return null;
        if (tree.value == value) return new Cell(level, 0);
        Cell below = find(tree.left, value, level + 1);
        return below == null ? null : new Cell(below.row, below.column + 1);
    }

    static Cell deepest(Tree tree, int level) {
        if (tree.left == null) return new Cell(level, tree.value);
        Cell left = deepest(tree.left, level + 1), right = deepest(tree.right, level + 2);
        return left.row > right.row ? left : right;
    }

    static Complex power(Complex base, int exponent) {
        if (exponent == 0) return new Complex(1, 0);
        Complex half = power(base, exponent / 2);
        return exponent % 2 == 0 ? half.times(half) : half.times(half).times(base);
    }

    static int descend(Cursor cursor, int levels) { return levels == 0 ? 0 : cursor.data[cursor.position++ & 3] + descend(cursor, levels - 1); }

    static void count(Tree tree, int[] total) {
        if (tree == null) return;
        total[0] += tree.value;
        count(tree.left, total);
        count(tree.right, total);
    }

    static void visit(Tree tree, IntConsumer action) {
        if (tree == null) return;
        action.accept(tree.value);
        visit(tree.left, action);
    }

    static Optional<String> word(int x) { return (x & 7) < 4 ? Optional.of(WORDS[x & 3]) : Optional.empty(); }

    static final Map<String, IntUnaryOperator> IDIOMS = new LinkedHashMap<>();

    static {
        IDIOMS.put("linked list", x -> { int sum = x; for (int value : LINKED) sum += value; return sum; });
        IDIOMS.put("immutable list", x -> { int sum = x; for (int value : FIXED) sum += value; return sum; });
        IDIOMS.put("deque", x -> { int sum = x; for (int value : DEQUE) sum += value; return sum; });
        IDIOMS.put("map entries", x -> { int sum = x; for (var entry : HASHED.entrySet()) sum += entry.getKey(); return sum; });
        IDIOMS.put("sorted values", x -> { int sum = x; for (int value : SORTED.values()) sum += value; return sum; });
        IDIOMS.put("sublist", x -> { int sum = 0; for (int value : LIST.subList(x & 3, 9)) sum += value; return sum; });
        IDIOMS.put("own iterable", x -> sum(new Range(x & 1023, (x & 1023) + 9)));
        IDIOMS.put("list of three", x -> { int sum = 0; for (int value : List.of(x, x + 1, x + 2)) sum += value; return sum; });
        IDIOMS.put("local list", x -> { List<Integer> list = new ArrayList<>(); list.add(x); list.add(x + 1); return list.get(0) + list.get(1); });
        IDIOMS.put("varargs", x -> largest(x & 255, x >> 3 & 255, x >> 7 & 255, 99));
        IDIOMS.put("hash of three", x -> Objects.hash(x, WORDS[x & 3], (long) x << 8));
        IDIOMS.put("array result", x -> { int[] parts = divide(x, 7); return parts[0] + parts[1]; });
        IDIOMS.put("optional", x -> word(x).map(String::length).filter(length -> length > 4).orElse(x));
        IDIOMS.put("optional flat", x -> word(x).flatMap(word -> word(x >> 3)).map(word -> word.length() + x).orElseGet(() -> -x));
        IDIOMS.put("optional int", x -> ((x & 1) == 0 ? OptionalInt.of(x) : OptionalInt.empty()).orElse(3));
        IDIOMS.put("range stream", x -> IntStream.range(0, 8).map(i -> i * x).filter(i -> (i & 2) == 0).sum());
        IDIOMS.put("list stream", x -> LIST.stream().filter(value -> value > (x & 4095)).mapToInt(Integer::intValue).sum());
        IDIOMS.put("any match", x -> Arrays.stream(WORDS).anyMatch(word -> word.length() == (x & 7)) ? 1 : 0);
        IDIOMS.put("builder", x -> new StringBuilder().append(WORDS[x & 3]).append(':').append(x & 1023).length());
        IDIOMS.put("builder loop", x -> { var text = new StringBuilder(); for (int i = 0; i < 6; i++) text.append((char) ('a' + (x >> i & 7))); return text.charAt(x & 3); });
        IDIOMS.put("builder string", x -> new StringBuilder().append('k').append(x & 255).toString().hashCode());
        IDIOMS.put("concatenation", x -> (WORDS[x & 3] + "-" + (x & 63)).length());
        IDIOMS.put("substring", x -> WORDS[x & 3].substring(1, 3).charAt(1));
        IDIOMS.put("characters", x -> { int sum = 0; for (char letter : WORDS[x & 3].toCharArray()) sum += letter; return sum; });
        IDIOMS.put("generic pair", x -> { var pair = new Pair<>(x, new Pair<>((long) x, 0.5 * x)); return pair.first() + pair.second().second().intValue(); });
        IDIOMS.put("record equality", x -> new Cell(x & 3, 1).equals(new Cell(1, x & 1)) ? 1 : new Cell(x, 2).hashCode());
        IDIOMS.put("iteration", x -> { Complex c = new Complex(x * 1e-9, 0.3), z = c; for (int i = 0; i < 20 && z.re < 2; i++) z = z.times(z).plus(c); return (int) (z.im * 99); });
        IDIOMS.put("sealed", x -> { Shape shape = (x & 1) == 0 ? new Circle(x) : new Box(x, 2); return shape instanceof Box box ? box.height : ((Circle) shape).radius; });
        IDIOMS.put("boxed key", x -> HASHED.getOrDefault(1000 + (x & 31), 0));
        IDIOMS.put("sorted key", x -> SORTED.containsKey(1000 + (x & 31)) ? 1 : 0);
        IDIOMS.put("concurrent key", x -> CONCURRENT.getOrDefault(1000L + (x & 31), 0));
        IDIOMS.put("record key", x -> GRID.getOrDefault(new Cell(x & 3, x >> 2 & 7), 0));
        IDIOMS.put("list key", x -> BY_LIST.getOrDefault(List.of(x & 3, x >> 2 & 7), 0));
        IDIOMS.put("boxed double", x -> { Double sum = 0.0; for (int value : NUMBERS) sum += value * 0.5; return sum.intValue() + x; });
        IDIOMS.put("composed lambdas", x -> { Function<Integer, Integer> add = y -> y + x, twice = y -> 2 * y; return add.andThen(twice).apply(x); });
        IDIOMS.put("for each", x -> { int[] sum = {0}; LIST.forEach(value -> sum[0] += value ^ x); return sum[0]; });
        IDIOMS.put("comparator", x -> Comparator.<Cell>comparingInt(Cell::row).thenComparingInt(Cell::column).compare(new Cell(x & 1, 2), new Cell(1, x & 3)));
        IDIOMS.put("resource", x -> { try (Scope scope = new Scope()) { return x + scope.entered; } });
        IDIOMS.put("fluent builder", x -> new Settings().width(x).height(3).build().height());
        IDIOMS.put("byte buffer", x -> java.nio.ByteBuffer.allocate(8).putInt(x).putInt(7).getShort(2));
        IDIOMS.put("atomic counter", x -> { var counter = new java.util.concurrent.atomic.AtomicInteger(x); counter.incrementAndGet(); return counter.get(); });
        IDIOMS.put("small sort", x -> { int[] three = {x & 7, x >> 3 & 7, x >> 6 & 7}; Arrays.sort(three); return three[1]; });
        IDIOMS.put("recursive record", x -> (int) TREE.stats().sum + x);
        IDIOMS.put("recursive array", x -> (int) fibonacci(32 + (x & 31))[0]);
        IDIOMS.put("recursive or null", x -> { Cell cell = find(TREE, x & 3, 0); return cell == null ? -1 : cell.column; });
        IDIOMS.put("recursive choice", x -> deepest(TREE, x & 7).row);
        IDIOMS.put("recursive power", x -> (int) (99 * power(new Complex(0.9, 0.1), 32 + (x & 31)).re));
        IDIOMS.put("lent cursor", x -> descend(new Cursor(NUMBERS), 6) + x);
        IDIOMS.put("lent nest", x -> descend(new Cursor(new int[] {x, 1, 2, 3}), 6));
        IDIOMS.put("lent total", x -> { int[] total = {x}; count(TREE, total); return total[0]; });
        IDIOMS.put("lent lambda", x -> { int[] total = {x}; visit(TREE, value -> total[0] += value); return total[0]; });
    }

    public static void main(String[] only) {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        IDIOMS.forEach((name, idiom) -> {
            if (only.length > 0 && !name.equals(only[0])) return;
            long checksum = 0, bytes = 0;
            for (int round = 0, x = 1; round < 3; round++) {
                bytes = threads.getCurrentThreadAllocatedBytes();
                for (int call = 0; call < 20_000; call++) checksum += idiom.applyAsInt((x = x * 1664525 + 1013904223) >>> 8);
                bytes = threads.getCurrentThreadAllocatedBytes() - bytes;
            }
            System.out.println(name + "\t" + checksum + "\t" + bytes / 20_000);
        });
    }
}
