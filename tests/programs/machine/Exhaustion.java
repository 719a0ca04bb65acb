// flags: -Xmx128m -XX:MaxMetaspaceSize=24m -XX:MaxDirectMemorySize=4m
// Running out of metaspace, direct memory or threads raises the matching OutOfMemoryError, and dropped classes make room again.
import java.nio.ByteBuffer;
import java.util.*;

public class Exhaustion {
    static final List<Object> kept = new ArrayList<>();

    static String exhaust(Runnable step) {
        try {
            while (true) step.run();
        } catch (OutOfMemoryError error) {
            kept.clear();
            return error.getMessage();
        }
    }

    public static void main(String[] args) {
        Assembler bulky = new Assembler(55, "Bulky", "java/lang/Object");
        for (int i = 0; i < 300; i++) bulky.method(Assembler.STATIC, "m" + i, "()V", new byte[200], 177);
        byte[] bytes = bulky.toBytes();
        System.out.println(exhaust(() -> kept.add(new Assembler.Loader().define(bytes))).contains("Metaspace"));
        for (int i = 0; i < 2000; i++) new Assembler.Loader().define(bytes);
        System.out.println(java.lang.management.ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > 1500);
        System.out.println(exhaust(() -> kept.add(ByteBuffer.allocateDirect(1 << 20))).toLowerCase().contains("direct buffer memory"));
        System.out.println(exhaust(() -> new Thread(null, null, "huge", 1L << 60).start()).startsWith("unable to create native thread"));
    }
}
