import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteOrder;
import java.util.Arrays;

/** The arrays that generated loops work on. */
public class Tables extends Fixture {
    static final int LENGTH = 48;
    static final double[] AWKWARD = {0.0, -0.0, Double.NaN, Double.POSITIVE_INFINITY, -3e9, 1e19, Float.MIN_VALUE, -2.5};
    static final String[] TEXT = {"latin-1 ".repeat(6), "utf-16 \u20ac".repeat(6)};
    static final VarHandle ELEMENTS = MethodHandles.arrayElementVarHandle(int[].class);
    static final VarHandle WORDS = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.BIG_ENDIAN);

    static int[] ints = new int[LENGTH], others = new int[LENGTH];
    static long[] longs = new long[LENGTH];
    static float[] floats = new float[LENGTH];
    static double[] doubles = new double[LENGTH];
    static byte[] bytes = new byte[LENGTH];
    static short[] shorts = new short[LENGTH];
    static char[] chars = new char[LENGTH];
    static boolean[] flags = new boolean[LENGTH];
    static int[][] grid;
    static Object[][] rows = {new String[LENGTH], new Node[LENGTH], new Object[LENGTH], new Integer[LENGTH]};
    static Object[] things;

    /** Now and then adds the arrays to the checksum and fills them anew, before they have worn down to zeros and NaNs. */
    static void prepare() {
        if (tick % 37 != 0) return;
        if (tick > 0) {
            note(Arrays.deepHashCode(new Object[] {ints, others, longs, floats, doubles, bytes, shorts, chars, flags, grid}));
            for (Object[] row : rows) for (Object element : row) note(element instanceof Node node ? node.a : element instanceof String ? 1 : 2);
        }
        grid = new int[][] {ints, new int[LENGTH], others, new int[LENGTH - tick / 900]};
        things = new Object[] {new Node(tick), new Heavy(tick), others, bytes, "text", null, new StringBuilder("built")};
        long seed = tick;
        for (int i = 0; i < LENGTH; i++) {
            longs[i] = seed = seed * 6364136223846793005L + 1442695040888963407L;
            int bits = (int) (seed >> 32);
            ints[i] = bits >> (i & 31);
            others[i] = bits % 5 == 0 ? Integer.MIN_VALUE : bits % 100;
            doubles[i] = bits % 3 == 0 ? AWKWARD[bits >>> 29] : bits / 7e5;
            floats[i] = bits % 4 == 0 ? (float) AWKWARD[bits >>> 29] : bits % 1000 / 8f;
            bytes[i] = (byte) bits;
            shorts[i] = (short) (bits >> 8);
            chars[i] = (char) (bits >> 16);
            flags[i] = bits < 0;
            rows[0][i] = TEXT[i & 1];
            rows[1][i] = new Node(bits);
            rows[2][i] = things[(bits >>> 8) % 7];
            rows[3][i] = bits;
        }
    }
}
