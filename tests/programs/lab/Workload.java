// Keeps as many mebibytes as its first argument says, makes garbage in rounds, and prints what the MXBeans tell it.
import java.lang.management.GarbageCollectorMXBean;
import java.lang.management.ManagementFactory;

public class Workload {
    static Object garbage;

    public static void main(String[] args) throws Exception {
        byte[][] kept = new byte[Integer.parseInt(args[0]) << 10][1000];
        String mode = args.length > 1 ? args[1] : "";
        for (int round = 1; round <= 4; round++) {
            for (int i = 0; i < 20_000; i++) garbage = new long[100];
            System.out.println("round took " + 10 * round + " ms");
        }
        switch (mode) {
            case "beans" -> {
                var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
                long collections = 0;
                System.gc();
                for (GarbageCollectorMXBean bean : ManagementFactory.getGarbageCollectorMXBeans()) collections += bean.getCollectionCount();
                System.out.println(collections);
                System.out.println(threads.getCurrentThreadAllocatedBytes());
            }
            case "hang" -> Thread.sleep(60_000);
            case "fail" -> System.exit(3);
            case "crash" -> {
                java.lang.reflect.Field field = sun.misc.Unsafe.class.getDeclaredField("theUnsafe");
                field.setAccessible(true);
                ((sun.misc.Unsafe) field.get(null)).putLong(8, 0);
            }
            default -> System.out.println(kept.length + " " + System.getProperty("word", ""));
        }
    }
}
