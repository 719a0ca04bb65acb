import java.io.InputStream;
import java.util.ArrayDeque;
import java.util.function.IntUnaryOperator;
import java.util.function.Supplier;

/**
 * Defines one class again and again in loaders that grow old and are then dropped, and never asks for a collection.
 * Each loader is held only by an instance of its class, and a new instance replaces that at every turn.
 */
public class PassingLoaders {
    public static class Plugin implements IntUnaryOperator, Supplier<Object> {
        static final int[] TABLE = {3, 5, 7, 11};

        public int applyAsInt(int value) {
            return TABLE[value & 3] + ("plugin".intern() == "plugin" ? 1 : 0);
        }

        public Object get() {
            return new Plugin();
        }
    }

    static class Loader extends ClassLoader {
        Object instantiate(byte[] bytes) throws Exception {
            return defineClass(null, bytes, 0, bytes.length).getConstructor().newInstance();
        }
    }

    static byte[] garbage;

    public static void main(String[] args) throws Exception {
        byte[] bytes;
        try (InputStream file = PassingLoaders.class.getResourceAsStream("PassingLoaders$Plugin.class")) {
            bytes = file.readAllBytes();
        }
        ArrayDeque<Object> plugins = new ArrayDeque<>();
        long sum = 0;
        for (int round = 0; round < 400; round++) {
            plugins.add(new Loader().instantiate(bytes));
            for (int turn = 0; turn < 400; turn++) {
                Object plugin = plugins.remove();
                for (int i = 0; i < 20; i++) {
                    sum += ((IntUnaryOperator) plugin).applyAsInt(i);
                }
                plugins.add(((Supplier<?>) plugin).get());
                garbage = new byte[1000];
            }
            if (plugins.size() > 8) {
                plugins.remove();
            }
        }
        System.out.println("sum " + sum);
    }
}
