// flags: -Xmx64m
// The platform's MXBeans agree with what the program does: memory, collections and their notifications, threads and classes.
import com.sun.management.GarbageCollectionNotificationInfo;
import java.lang.management.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.concurrent.locks.ReentrantLock;
import javax.management.NotificationEmitter;
import javax.management.ObjectName;
import javax.management.openmbean.CompositeData;

public class Beans {
    static Object sink;

    static long collections() {
        return ManagementFactory.getGarbageCollectorMXBeans().stream().mapToLong(GarbageCollectorMXBean::getCollectionCount).sum();
    }

    static Thread start(String name, Runnable work) {
        Thread thread = new Thread(work, name);
        thread.setDaemon(true);
        thread.start();
        return thread;
    }

    static void memory() throws Exception {
        BlockingQueue<GarbageCollectionNotificationInfo> news = new LinkedBlockingQueue<>();
        for (GarbageCollectorMXBean collector : ManagementFactory.getGarbageCollectorMXBeans()) {
            ((NotificationEmitter) collector).addNotificationListener(
                (notification, unused) -> news.add(GarbageCollectionNotificationInfo.from((CompositeData) notification.getUserData())), null, null);
        }
        MemoryMXBean memory = ManagementFactory.getMemoryMXBean();
        sink = new byte[20 << 20];
        long full = memory.getHeapMemoryUsage().getUsed(), before = collections();
        sink = null;
        System.gc();
        System.out.println("freed " + (full - memory.getHeapMemoryUsage().getUsed() >= 19 << 20) + " counted " + (collections() > before));
        GarbageCollectionNotificationInfo info;
        do info = news.take(); while (!info.getGcAction().equals("end of major GC") || !info.getGcCause().equals("System.gc()"));
        long freed = 0;
        for (MemoryPoolMXBean pool : ManagementFactory.getMemoryPoolMXBeans()) {
            if (pool.getType() != MemoryType.HEAP) continue;
            freed += info.getGcInfo().getMemoryUsageBeforeGc().get(pool.getName()).getUsed() - info.getGcInfo().getMemoryUsageAfterGc().get(pool.getName()).getUsed();
            if (pool.getPeakUsage().getUsed() < pool.getCollectionUsage().getUsed() || pool.getMemoryManagerNames().length == 0) System.out.println("odd " + pool.getName());
        }
        System.out.println("notified " + (freed >= 19 << 20) + " metadata " + (memory.getNonHeapMemoryUsage().getUsed() > 1 << 20));
    }

    static void threads() throws Exception {
        var threads = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        threads.getCurrentThreadAllocatedBytes();
        long before = threads.getCurrentThreadAllocatedBytes();
        sink = new long[1000];
        System.out.println("allocated " + (threads.getCurrentThreadAllocatedBytes() - before) / 100 + " busy " + (threads.getCurrentThreadCpuTime() > 0));

        Object monitor = new Object();
        ReentrantLock lock = new ReentrantLock();
        Phaser both = new Phaser(2);
        long started = threads.getTotalStartedThreadCount();
        Thread first = start("first", () -> { synchronized (monitor) { both.arriveAndAwaitAdvance(); lock.lock(); } });
        Thread second = start("second", () -> { lock.lock(); both.arriveAndAwaitAdvance(); synchronized (monitor) { sink = null; } });
        while (threads.findDeadlockedThreads() == null) Thread.sleep(5);
        System.out.println(threads.findDeadlockedThreads().length + " " + threads.findMonitorDeadlockedThreads() + " " + (threads.getTotalStartedThreadCount() - started >= 2));
        for (ThreadInfo info : threads.getThreadInfo(new long[] {first.getId(), second.getId()}, true, true)) {
            System.out.println(info.getThreadName() + " " + info.getThreadState() + " on " + info.getLockInfo().getClassName() + " of "
                + info.getLockOwnerName() + " holding " + info.getLockedMonitors().length + " " + info.getLockedSynchronizers().length);
        }
        System.out.println(threads.getPeakThreadCount() >= threads.getThreadCount() && threads.getThreadInfo(Long.MAX_VALUE) == null);
    }

    public static void main(String[] args) throws Exception {
        memory();
        threads();
        ClassLoadingMXBean classes = ManagementFactory.getClassLoadingMXBean();
        System.out.println(classes.getLoadedClassCount() > 400 && ManagementFactory.getRuntimeMXBean().getUptime() > 0);
        System.out.println(ManagementFactory.getRuntimeMXBean().getInputArguments().contains("-Xmx64m"));
        Object usage = ManagementFactory.getPlatformMBeanServer().getAttribute(new ObjectName("java.lang:type=Memory"), "HeapMemoryUsage");
        System.out.println(MemoryUsage.from((CompositeData) usage).getMax() > 50 << 20);
        classes.setVerbose(false);
        ManagementFactory.getMemoryMXBean().setVerbose(false);
        CompilationMXBean compiler = ManagementFactory.getCompilationMXBean();
        System.out.println(compiler == null || compiler.getTotalCompilationTime() >= 0);

        // Libraries work out the sizes of objects from these.
        var flags = ManagementFactory.getPlatformMXBean(com.sun.management.HotSpotDiagnosticMXBean.class);
        boolean areNarrow = sun.misc.Unsafe.ARRAY_OBJECT_INDEX_SCALE == 4;
        System.out.println(flags.getVMOption("UseCompressedOops").getValue().equals("" + areNarrow) + " "
            + Integer.bitCount(Integer.parseInt(flags.getVMOption("ObjectAlignmentInBytes").getValue())) + " "
            + (Long.parseLong(flags.getVMOption("MaxHeapSize").getValue()) >= Runtime.getRuntime().maxMemory()));
    }
}
