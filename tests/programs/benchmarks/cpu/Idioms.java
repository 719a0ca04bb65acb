import java.lang.reflect.Method;
import java.math.BigDecimal;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.Base64;
import java.util.Random;
import java.util.concurrent.Callable;
import java.util.regex.Pattern;
import javax.crypto.Cipher;
import javax.crypto.spec.SecretKeySpec;

/** Small pieces of everyday Java, each run for three seconds. Prints the time of a thousand calls in each tenth of that. */
public final class Idioms {
    static final Random RANDOM = new Random(1);
    static final int[] INTS = RANDOM.ints(100_000).toArray();
    static final double[] REALS = RANDOM.doubles(100_000).toArray(), SUMS = new double[REALS.length];
    static final String TEXT = Arrays.toString(Arrays.stream(INTS, 0, 5000).mapToObj(n -> Integer.toString(n, 36)).toArray());
    static final byte[] BYTES = TEXT.getBytes(StandardCharsets.UTF_8);
    static final ByteBuffer BUFFER = ByteBuffer.allocateDirect(1 << 16);
    static final Object LOCK = new Object();
    static long total;
    static Object result;

    public static int successor(int n) {
        return n + 1;
    }

    static int elementOrOne(int[] values, int index) {
        try {
            return values[index];
        } catch (ArrayIndexOutOfBoundsException outside) {
            return 1;
        }
    }

    static void count() {
        for (int i = 0; i < 200_000; i++) {
            synchronized (LOCK) {
                total++;
            }
        }
    }

    static Callable<Object> named(String name) throws Exception {
        Method successor = Idioms.class.getMethod("successor", int.class);
        return switch (name) {
            case "array-arithmetic" -> () -> {
                for (int i = 0; i < REALS.length; i++) SUMS[i] = SUMS[i] * 0.5 + REALS[i];
                return SUMS;
            };
            case "logarithms" -> () -> {
                double sum = 0;
                for (double real : REALS) sum += Math.exp(real) + Math.log(real + 1);
                return sum;
            };
            case "sines" -> () -> {
                double sum = 0;
                for (double real : REALS) sum += Math.sin(real * 6) + Math.cos(real);
                return sum;
            };
            case "utf-8" -> () -> new String(TEXT.getBytes(StandardCharsets.UTF_8), StandardCharsets.UTF_8);
            case "regex" -> () -> Pattern.compile("[a-f]+\\w*s\\b").matcher(TEXT).results().count();
            case "sha-256" -> () -> MessageDigest.getInstance("SHA-256").digest(BYTES);
            case "md5" -> () -> MessageDigest.getInstance("MD5").digest(BYTES);
            case "aes" -> {
                Cipher cipher = Cipher.getInstance("AES/CTR/NoPadding");
                cipher.init(Cipher.ENCRYPT_MODE, new SecretKeySpec(BYTES, 0, 16, "AES"));
                yield () -> cipher.update(BYTES);
            }
            case "base64" -> () -> Base64.getDecoder().decode(Base64.getEncoder().encode(BYTES));
            case "big-powers" -> {
                BigInteger base = new BigInteger(1024, RANDOM), modulus = new BigInteger(1024, RANDOM).setBit(0);
                yield () -> base.modPow(base, modulus);
            }
            case "decimals" -> () -> {
                BigDecimal sum = BigDecimal.ZERO;
                for (int i = 1; i < 5000; i++) sum = sum.add(BigDecimal.valueOf(i, 2).multiply(BigDecimal.TEN));
                return sum;
            };
            case "direct-buffer" -> () -> {
                long sum = 0;
                for (BUFFER.clear(); BUFFER.hasRemaining(); ) sum += BUFFER.getInt();
                return sum;
            };
            case "reflection" -> () -> {
                long sum = 0;
                for (int i = 0; i < 10_000; i++) sum += (Integer) successor.invoke(null, i);
                return sum;
            };
            case "implicit-exceptions" -> () -> {
                int[] values = new int[3];
                long sum = 0;
                for (int i = 0; i < 4000; i++) sum += elementOrOne(values, i & 3);
                return sum;
            };
            case "contended-lock" -> () -> {
                Thread rival = new Thread(Idioms::count);
                rival.start();
                count();
                rival.join();
                return total;
            };
            default -> throw new IllegalArgumentException("no such idiom: " + name);
        };
    }

    public static void main(String[] args) throws Exception {
        Callable<Object> idiom = named(args[0]);
        for (int round = 0; round < 10; round++) {
            long start = System.nanoTime(), calls = 0, elapsed;
            do {
                result = idiom.call();
                calls++;
            } while ((elapsed = System.nanoTime() - start) < 300_000_000);
            System.err.println("ms=" + BigDecimal.valueOf(elapsed / calls, 3));
        }
    }
}
