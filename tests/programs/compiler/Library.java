import java.lang.reflect.Array;
import java.math.BigInteger;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReference;
import javax.crypto.Cipher;
import javax.crypto.spec.GCMParameterSpec;
import javax.crypto.spec.IvParameterSpec;
import javax.crypto.spec.SecretKeySpec;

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
        return "" + type.isArray() + type.isInterface() + type.isPrimitive() + type.getSuperclass() + type.isAssignableFrom(other) + type.getModifiers()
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

    static final double[] REALS = {0.0, -0.0, 0.5, -0.5, 1, -1, 1.5, 2, 2.5, -2.5, 1e-310, 4503599627370495.5, -1e300, 1 / 0.0, -1 / 0.0, 0 / 0.0};

    public static String reals(int x) {
        double a = REALS[x % 16], b = REALS[x / 16 % 16], c = REALS[x / 256 % 16];
        return Math.min(a, b) + " " + Math.max(a, b) + " " + Math.min((float) a, (float) b) + " " + Math.max((float) a, (float) b)
                + " " + Math.floor(a) + " " + Math.ceil(a) + " " + Math.rint(a) + " " + Math.floor(-2.5) + Math.ceil(-0.5) + Math.rint(2.5)
                + " " + Math.fma(a, b, c) + " " + Math.fma((float) a, 0.1f, (float) c) + " " + Math.pow(a, b) + " " + Math.sin(x * 0.37)
                + " " + Math.cos(a) + " " + Math.tan(b) + " " + Math.exp(c) + " " + Math.log(a) + " " + Math.log10(b);
    }

    /** Mostly ASCII, with one other character now and then. */
    static String text(int x) {
        char[] units = new char[x * 7 % 400];
        for (int i = 0; i < units.length; i++) units[i] = (char) ('a' + (i * i + x) % 5);
        if (units.length > 0 && x % 3 == 0) units[x % units.length] = "\u007f\u0080\u00ff\u0100\u8000".charAt(x % 5);
        return new String(units);
    }

    public static String searches(int x) {
        String text = text(x), wanted = text(x / 2 + 1);
        wanted = wanted.substring(0, Math.min(x % 6, wanted.length()));
        int from = x % 11 == 0 ? -3 : x % 401;
        return text.indexOf(wanted) + " " + text.indexOf(wanted, from) + " " + text.indexOf('a' + x % 7, from) + " " + text.indexOf(0xff)
                + " " + text.indexOf(0x161) + " " + new StringBuilder(text).indexOf(wanted, from);
    }

    public static String orderings(int x) {
        String text = text(x), wide = text + '\u0416', start = text.substring(0, x * 13 % (text.length() + 1)), other = start + text(x + 1);
        return text.compareTo(other) + " " + other.compareTo(text) + " " + text.compareTo(start) + " " + start.compareTo(text) + " "
                + wide.compareTo(other + '\uffff') + " " + wide.compareTo(wide + wide) + " " + new StringBuilder(text).compareTo(new StringBuilder(other))
                + " " + wide.indexOf('\u0416', x % 401 - 2) + " " + wide.indexOf('a' + x % 7, x % 50) + " " + wide.indexOf(0x8000) + " " + wide.indexOf(-1);
    }

    public static String conversions(int x) throws Exception {
        String text = text(x), wide = "\u0101" + text, result = wide.substring(1) + Arrays.hashCode(wide.toCharArray());
        for (String charset : new String[] {"UTF-8", "ISO-8859-1", "US-ASCII"}) {
            var bytes = new java.io.ByteArrayOutputStream();
            try (var writer = new java.io.OutputStreamWriter(bytes, charset)) { writer.write(text); }
            result += bytes.toString(charset) + Arrays.hashCode(text.getBytes(charset));
        }
        char[] units = new char[300];
        (x % 2 == 0 ? text : wide).getChars(x % 4, text.length(), units, x % 9 - 1);
        return result + new String(units);
    }

    public static String digests(int x) throws Exception {
        byte[] bytes = text(x).getBytes("UTF-8");
        String result = "";
        for (var checksum : new java.util.zip.Checksum[] {new java.util.zip.CRC32(), new java.util.zip.CRC32C()}) {
            checksum.update(bytes);
            checksum.update(bytes, bytes.length / 3, bytes.length / 2);
            result += checksum.getValue();
        }
        for (String name : new String[] {"MD5", "SHA-1", "SHA-224", "SHA-256", "SHA-384", "SHA-512"}) {
            result += Arrays.hashCode(java.security.MessageDigest.getInstance(name).digest(bytes));
        }
        return result;
    }

    /** In pieces of any length, in place or shifted within one array, under each length of key. The counter carries. */
    static byte[] crypt(int x, String mode, int direction, byte[] text) throws Exception {
        byte[] key = new byte[16 + x % 3 * 8], start = new byte[mode.contains("GCM") ? 12 : mode.startsWith("AES") ? 16 : 8];
        new java.util.Random(x).nextBytes(key);
        Arrays.fill(start, x % 5, start.length, (byte) (-1 - x % 2));
        var cipher = Cipher.getInstance(mode);
        var parameters = mode.contains("ECB") ? null : mode.contains("GCM") ? new GCMParameterSpec(128, start) : new IvParameterSpec(start);
        cipher.init(direction, new SecretKeySpec(key, mode.substring(0, mode.indexOf('/'))), parameters);
        byte[] source = Arrays.copyOf(text, text.length + 64), target = x % 4 < 2 ? source : new byte[source.length];
        int first = x % 4 == 0 ? 0 : x * 11 % (text.length + 1), second = x % 4 == 0 ? 0 : Math.min(x % 40, text.length - first);
        int shift = x % 4 == 0 ? x % 19 : 0, end = shift;
        end += cipher.update(source, 0, first, target, end);
        end += cipher.update(source, first, second, target, end);
        end += cipher.doFinal(source, first + second, text.length - first - second, target, end);
        return Arrays.copyOfRange(target, shift, end);
    }

    public static String ciphers(int x) throws Exception {
        String[] modes = {"AES/CTR/NoPadding", "AES/CBC/PKCS5Padding", "AES/ECB/PKCS5Padding", "AES/GCM/NoPadding", "AES/CTS/NoPadding", "Blowfish/CBC/PKCS5Padding", "Blowfish/CTR/NoPadding"};
        byte[] text = text(x).getBytes("UTF-16"), secret = crypt(x, modes[x % 7], Cipher.ENCRYPT_MODE, text);
        return Arrays.hashCode(secret) + " " + Arrays.equals(text, crypt(x, modes[x % 7], Cipher.DECRYPT_MODE, secret));
    }

    /** Some have a stray letter, and some are written over themselves. The whole target counts, after a failure too. */
    public static String base64(int x) {
        byte[] bytes = big(x, x * 37 % 3000).toByteArray();
        byte[] letters = (x % 3 == 0 ? Base64.getEncoder() : x % 3 == 1 ? Base64.getUrlEncoder().withoutPadding() : Base64.getMimeEncoder()).encode(bytes);
        String result = new String(letters);
        if (x % 4 == 0) letters[x * 7 % letters.length] = (byte) (x / 4);
        byte[] target = x % 5 == 0 ? letters : new byte[letters.length + 40];
        try {
            result += (x % 3 == 0 ? Base64.getDecoder() : x % 3 == 1 ? Base64.getUrlDecoder() : Base64.getMimeDecoder()).decode(letters, target);
        } catch (IllegalArgumentException stray) {
            result += stray.getMessage();
        }
        return result + Arrays.hashCode(target);
    }

    public static String hashCodes(int x) {
        var random = new java.util.Random(x);
        int[] ints = random.ints(x % 140).toArray();
        byte[] bytes = new byte[ints.length];
        short[] shorts = new short[ints.length];
        char[] chars = new char[ints.length];
        for (int i = 0; i < ints.length; i++) bytes[i] = (byte) (shorts[i] = (short) (chars[i] = (char) ints[i]));
        return Arrays.hashCode(ints) + " " + Arrays.hashCode(bytes) + " " + Arrays.hashCode(shorts) + " " + Arrays.hashCode(chars) + " "
                + new String(chars).hashCode() + " " + new String(bytes, java.nio.charset.StandardCharsets.ISO_8859_1).hashCode();
    }

    /** Every third is just below a power of two, so that carries run a long way. */
    static BigInteger big(int x, int bits) {
        return x % 3 == 0 ? BigInteger.ONE.shiftLeft(bits + 32 & -32).subtract(BigInteger.valueOf(x % 7)) : new BigInteger(bits, new java.util.Random(x));
    }

    public static String products(int x) {
        BigInteger left = big(x, x * 37 % 3000), right = big(x / 3, x * 11 % 700).negate(), modulus = big(x / 9, 2 + x * 5 % 400).setBit(0);
        return left.multiply(right).hashCode() + " " + left.pow(2).hashCode() + " " + left.modPow(big(x / 27, 20), modulus).hashCode();
    }

    static class Nested {
        static Class<?> caller() { return java.lang.invoke.MethodHandles.lookup().lookupClass(); }
    }

    public static String callers(int x) { return Nested.caller().getName() + java.lang.invoke.MethodHandles.lookup().lookupClass().getName(); }
}
