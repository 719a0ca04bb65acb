import java.util.Arrays;

/** Loops over arrays, of every length around a whole number of vectors, and with arrays that overlap. */
public class Vectors {
    static int[] ints(int x) {
        int[] values = new int[40 + x % 67];
        for (int i = 0, seed = x; i < values.length; i++) values[i] = seed = seed * 1664525 + 1013904223;
        return values;
    }

    static double[] reals(int x) {
        int[] seeds = ints(x);
        double[] values = new double[seeds.length];
        for (int i = 0; i < seeds.length; i++) values[i] = seeds[i] % 9 == 0 ? 0 / 0.0 : seeds[i] / 7e3;
        return values;
    }

    // VectorLoop: 1, or 0 without jit.vectorisation
    public static int integers(int x) {
        int[] source = ints(x), target = new int[source.length];
        for (int i = x % 5; i < source.length; i++) target[i] = (source[i] * 3 - (source[i] >> 35) ^ source[i] >>> 7 | x) + i;
        return Arrays.hashCode(target);
    }

    // VectorLoop: 1
    public static int clamped(int x) {
        int[] values = ints(x);
        for (int i = 0; i < values.length; i++) values[i] = Math.min(Math.max(values[i] << 3, -x), 1 << 29) & 0x7ffff0ff;
        return Arrays.hashCode(values);
    }

    // VectorLoop: 3
    public static long totals(int x) {
        int[] values = ints(x);
        byte[] bytes = new byte[values.length];
        char[] units = new char[values.length];
        for (int i = 0; i < values.length; i++) units[i] = (char) (bytes[i] = (byte) (values[i] >> 9));
        long wide = x;
        int narrow = -x, bits = 1;
        for (int value : values) wide += value;
        for (byte value : bytes) narrow += value;
        for (char unit : units) bits ^= unit;
        return wide * 31 + narrow * 17L + bits;
    }

    // VectorLoop: 2
    public static int floating(int x) {
        double[] source = reals(x), target = reals(x + 67);
        int[] counts = ints(x);
        float[] roots = new float[source.length];
        for (int i = 0; i < source.length; i++) target[i] = (target[i] * 0.5 + source[i] - x) / counts[i];
        for (int i = 0; i < source.length; i++) roots[i] = (float) Math.sqrt(source[i]) * 1.5f + counts[i];
        return Arrays.hashCode(target) + Arrays.hashCode(roots);
    }

    // VectorLoop: 1
    public static int floats(int x) {
        int[] counts = ints(x);
        float[] values = new float[counts.length];
        for (int i = 0; i < counts.length; i++) values[i] = (counts[i] - 0.25f) / (values[i] + x) * i;
        return Arrays.hashCode(values);
    }

    // VectorLoop: 1
    public static int longs(int x) {
        long[] values = new long[40 + x % 67];
        for (int i = 0; i < values.length; i++) values[i] = (x + i) * 0x123456789123L;
        for (int i = 0; i < values.length; i++) values[i] = (values[i] << 9) - (values[i] >>> 41) + 0x1234567890L;
        return Arrays.hashCode(values);
    }

    // VectorLoop: 1
    public static int overlapping(int x) {
        int[] source = ints(x), target = x % 3 == 0 ? ints(x + 67) : source;
        int from = x % 11, to = x / 11 % 13;
        for (int i = 0; i < source.length - 13; i++) target[i + to] = source[i + from] + source[i] + 1;
        return Arrays.hashCode(target);
    }

    // VectorLoop: 0
    public static double orderedSum(int x) {
        double sum = 0;
        for (int value : ints(x)) sum += value / 3.0;
        return sum;
    }

    // VectorLoop: 0
    public static int runningTotal(int x) {
        int[] values = ints(x);
        for (int i = 0, total = 0; i < values.length; i++) values[i] = total += values[i];
        return Arrays.hashCode(values);
    }

    public static int leavesItsArray(int x) {
        int[] values = ints(x);
        try {
            for (int i = x > 2900 ? -x % 3 : 0, end = x % 199 == 198 && x > 2000 ? 200 : x % 61 - 5; i < end && end <= 200; i++) values[i + 2] += i;
        } catch (ArrayIndexOutOfBoundsException expected) {
            values[0]++;
        }
        return Arrays.hashCode(values);
    }

    /** Only some trips make these checks, and from some call on they would fail on the others. */
    public static int conditionalChecks(int x) {
        int[] values = ints(x), spare = x < 2500 ? values : null;
        int total = 0, first = x < 2000 ? 1 : 0;
        for (int i = first; i < values.length; i++) {
            if (i > 0 && (values[i] & 3) != 0) total += values[i - 1];
            if (x < 2500 && values[i] > 0) total += spare[x % 7];
        }
        return total;
    }
}
