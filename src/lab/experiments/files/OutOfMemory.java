import java.lang.management.ManagementFactory;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;

/** Uses up each kind of memory in turn, and goes on. */
public final class OutOfMemory {
    static final List<Object> kept = new ArrayList<>();
    static int depth;

    static final class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    static void recurse() {
        depth++;
        recurse();
    }

    static void exhaust(String memory, String flag, String unit, Runnable step) {
        depth = 0;
        try {
            while (true) {
                step.run();
            }
        } catch (OutOfMemoryError | StackOverflowError error) {
            int count = depth + kept.size();
            kept.clear();
            String limit = ManagementFactory.getRuntimeMXBean().getInputArguments().stream()
                .filter(argument -> argument.startsWith(flag)).reduce("", (earlier, later) -> later);
            String message = error.toString().replace("java.lang.", "").replaceAll(" \\(.*", "");
            System.out.println(memory + "\t" + limit + "\t" + count + " " + unit + "\t" + message);
        }
    }

    public static void main(String[] args) throws Exception {
        byte[] self = OutOfMemory.class.getResourceAsStream("OutOfMemory.class").readAllBytes();
        exhaust("heap", "-Xmx", "MiB", () -> kept.add(new byte[1 << 20]));
        exhaust("stack", "-Xss", "frames", OutOfMemory::recurse);
        exhaust("metaspace", "-XX:MaxMetaspaceSize", "classes", () -> kept.add(new Loader().define(self)));
        exhaust("direct", "-XX:MaxDirectMemorySize", "MiB", () -> kept.add(ByteBuffer.allocateDirect(1 << 20)));
    }
}
