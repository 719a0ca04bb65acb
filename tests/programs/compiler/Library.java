import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;

/** Intrinsics on ordinary and on edge values. Nothing here is checked but the answers. */
public class Library {
    static final Class<?>[] CLASSES = {int.class, void.class, Object.class, String.class, List.class, int[].class, List[][].class, Number.class};
    static final Object[] OBJECTS = {null, "s", 1, new int[] {1, 2}, new String[] {"a", "b"}, new Object[] {1, "c"}, List.of(), new long[3]};
    static final long[] EDGES = {0, 1, -1, 7, -7, Integer.MIN_VALUE, Integer.MAX_VALUE, Long.MIN_VALUE, Long.MAX_VALUE, 1L << 32, -641};
    static final AtomicLong TOTAL = new AtomicLong();
    static final AtomicReference<Object> SLOT = new AtomicReference<>();

    static long edge(int x) { return EDGES[x % EDGES.length] + x / 1500; }

    public static String classes(int x) {
        Class<?> type = CLASSES[x % 8], other = CLASSES[x / 8 % 8];
        return "" + type.isArray() + type.isInterface() + type.isPrimitive() + type.getSuperclass() + type.isAssignableFrom(other)
                + type.isInstance(OBJECTS[x / 8 % 8]);
    }

    public static Object casts(int x) { return CLASSES[x % 8].cast(OBJECTS[x / 8 % 8]) == null; }

    public static Object reflectiveArrays(int x) {
        Object array = Array.newInstance(CLASSES[x % 8], x % 11 - 1);
        return array.getClass().getName() + Array.getLength(array);
    }

    public static int copies(int x) {
        Object[] target = x % 2 == 0 ? new String[3] : new Object[3];
        System.arraycopy(OBJECTS[x / 2 % 8], x % 3 - (x % 97 == 0 ? 3 : 0), target, x % 5 / 2, x % 7 / 3);
        return Arrays.hashCode(target) + Arrays.hashCode(target.clone()) + Arrays.hashCode(Arrays.copyOf(target, x % 5));
    }

    public static int fills(int x) {
        byte[] bytes = new byte[x % 23];
        char[] chars = new char[x % 19];
        long[] longs = new long[x % 13];
        Arrays.fill(bytes, (byte) x);
        Arrays.fill(longs, edge(x));
        Arrays.fill(chars, x % 7 - 1, x % 17, (char) -x);
        return Arrays.hashCode(bytes) + Arrays.hashCode(chars) + Arrays.hashCode(longs);
    }

    public static int comparisons(int x) {
        int[] first = new int[x % 29], second = new int[x % 31];
        if (second.length > 0) second[x % 13 % second.length] = x & 256;
        String text = "ab\u0100cdefghijk".substring(x % 5);
        return Arrays.mismatch(first, second) + (text.equals("cdefghijk") ? 100 : 0) + text.charAt(x % 9) + new StringBuilder(text).reverse().charAt(7);
    }

    public static long bits(int x) {
        long l = edge(x);
        int i = (int) l;
        return Long.numberOfLeadingZeros(l) + 3 * Integer.numberOfTrailingZeros(i) + Long.reverseBytes(l) + Integer.reverseBytes(i)
                + Long.rotateLeft(l, x) + Math.abs(i) + Math.abs(l) + Math.multiplyHigh(l, edge(x / 11)) + Math.min(l, i);
    }

    public static long divisions(int x) {
        long l = edge(x);
        int i = (int) l;
        return i / 3 + i / -7 + i / 16 + i / -1 + i / Integer.MAX_VALUE + i / Integer.MIN_VALUE + i % 10 + i % -8 + i % 1
                + (l / 3 ^ l / -10 ^ l / 1024 ^ l / Long.MAX_VALUE ^ l / Long.MIN_VALUE ^ l % 1_000_000_007 ^ l % -2 ^ l / (1L << 62));
    }

    public static Object atomics(int x) {
        return TOTAL.getAndAdd(x) + " " + TOTAL.compareAndSet(x, 3) + SLOT.compareAndSet(OBJECTS[x % 3], OBJECTS[x % 2]) + SLOT.getAndSet(OBJECTS[x % 3]);
    }

    public static int smallMatrices(int x) { return Arrays.deepToString(new int[2][3][x % 5 - 1]).length() + new String[2][x % 3][].length; }

    public static int arraysOfArrays(int x) { return new int[x % 3][x % 5 - 1][].length; }
}
