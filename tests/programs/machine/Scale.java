// Many classes, loaders or threads, the longest method, or a large heap: `Scale KIND SIZE`. Each prints a checksum.
import java.lang.ref.Reference;
import java.lang.reflect.Method;
import java.nio.file.*;
import java.util.*;
import java.util.concurrent.CyclicBarrier;

public class Scale {
    public abstract static class Base {
        public static int inherited = 21;

        public abstract int value();

        public int twice() { return 2 * value(); }

        /** Each loader whose class calls this must agree with its parent on what `Base` means. */
        public static int weigh(Base base) { return 1; }
    }

    static byte[] subclass(String name, int value) {
        Assembler file = new Assembler(55, name, "Scale$Base").constructor("Scale$Base");
        Short weigh = file.member(10, "Scale$Base", "weigh", "(LScale$Base;)I");
        return file.method(Assembler.PUBLIC, "value", "()I", 42, 184, weigh, 17, Assembler.u2(value & 0x7fff), 96, 172).toBytes();
    }

    static long use(Class<?> subclass) throws Exception {
        Base instance = (Base) subclass.getConstructor().newInstance();
        long sum = 0;
        for (int i = 0; i < 10; i++) sum += instance.twice();
        return sum;
    }

    static long classes(int count) throws Exception {
        Assembler.Loader loader = new Assembler.Loader();
        long sum = 0;
        for (int i = 0; i < count; i++) sum += use(loader.define(subclass("Class" + i, i)));
        System.gc();
        Reference.reachabilityFence(loader);
        return sum;
    }

    /** A ladder of interfaces, with two on each rung that both extend the two below, and so a vast number of paths. */
    static long interfaces(int rungs) throws Exception {
        Assembler.Loader loader = new Assembler.Loader();
        for (int rung = 0; rung < rungs; rung++) {
            for (String side : List.of("Left", "Right")) {
                Assembler file = new Assembler(55, side + rung, "java/lang/Object").method(Assembler.PUBLIC, "on" + side + rung, "()V", 177);
                file.flags |= Assembler.INTERFACE | Assembler.ABSTRACT;
                loader.define((rung == 0 ? file : file.implement("Left" + (rung - 1)).implement("Right" + (rung - 1))).toBytes());
            }
        }
        Assembler top = new Assembler(55, "Top", "Scale$Base").implement("Left" + (rungs - 1)).constructor("Scale$Base");
        top.method(Assembler.PUBLIC, "value", "()I", 178, top.member(9, "Top", "inherited", "I"), 172);
        return use(loader.define(top.toBytes()));
    }

    /** Each class extends the one before. The last may be too deep to initialise, but is not to crash the VM. */
    static long hierarchy(int depth) throws Exception {
        Assembler.Loader loader = new Assembler.Loader();
        Class<?> last = Base.class;
        for (int i = 0; i < depth; i++) last = loader.define(new Assembler(55, "Level" + i, last.getName()).toBytes());
        java.lang.invoke.MethodHandles.publicLookup().findStaticGetter(last, "inherited", int.class);
        try {
            Class.forName(last.getName(), true, loader);
        } catch (StackOverflowError tooDeep) {
            // That depends on the size of the stack.
        }
        return Base.class.isAssignableFrom(last) ? depth : 0;
    }

    static long residentKilobytes() throws Exception {
        String line = Files.readAllLines(Path.of("/proc/self/status")).stream().filter(text -> text.startsWith("VmRSS")).findAny().get();
        return Long.parseLong(line.replaceAll("\\D", ""));
    }

    /** Also writes the most resident memory in each tenth of the run to standard error. */
    static long loaders(int count, List<Object> kept) throws Exception {
        long sum = 0;
        long[] peaks = new long[10];
        for (int i = 0; i < count; i++) {
            Class<?> subclass = new Assembler.Loader().define(subclass("Dropped", i));
            sum += use(subclass);
            if (kept != null) kept.add(subclass);
            if (i % (count / 200) == 0) peaks[i * 10 / count] = Math.max(peaks[i * 10 / count], residentKilobytes());
        }
        System.err.println(Arrays.toString(peaks));
        return sum;
    }

    /** Classes of different names each make one object, and are unloaded before the next but one is defined. */
    static long succession(int count) throws Exception {
        long sum = 0;
        for (int i = 0; i < count; i++) {
            sum += use(new Assembler.Loader().define(subclass("Passing" + i, i)));
            System.gc();
        }
        return sum;
    }

    public static void ignore(Node node) {}

    /** One loader is asked again and again for long classes that it must refuse. Gives the growth of the metaspace in KB. */
    static long refused(int count) throws Exception {
        Assembler.Loader loader = new Assembler.Loader();
        Object[] code = Collections.nCopies(2000, 177).toArray();
        List<byte[]> files = new ArrayList<>();
        for (String parent : List.of("java/lang/Object", "Missing", "java/lang/String", "java/lang/AbstractStringBuilder")) {
            files.add(new Assembler(49, parent.endsWith("Object") ? "Twice" : "Refused", parent).method(Assembler.STATIC, "run", "()V", code).toBytes());
        }
        files.add(Arrays.copyOf(files.get(0), 2000));
        files.add(new Assembler(49, "Refused", "java/lang/Object").method(Assembler.PUBLIC, "notify", "()V", code).toBytes());
        files.add(new Assembler(49, "Scale$Node", "java/lang/Object").method(Assembler.STATIC, "run", "()V", code).toBytes());
        loader.define(files.get(0));
        // The call ties the loader to its parent's `Node`, which it has not loaded.
        Assembler caller = new Assembler(49, "Caller", "java/lang/Object");
        caller.method(Assembler.PUBLIC | Assembler.STATIC, "run", "()V", 1, 184, caller.member(10, "Scale", "ignore", "(LScale$Node;)V"), 177);
        Class.forName("Scale$Node");
        loader.define(caller.toBytes()).getMethod("run").invoke(null);
        var memory = java.lang.management.ManagementFactory.getMemoryMXBean();
        long before = memory.getNonHeapMemoryUsage().getUsed();
        for (int i = 0; i < count; i++) {
            try {
                throw new AssertionError(loader.define(files.get(i % files.size())));
            } catch (LinkageError refusal) {
                // Each has a fault.
            }
        }
        return memory.getNonHeapMemoryUsage().getUsed() - before >> 10;
    }

    /** All are alive at once, and meet, allocate and take one lock in each round. */
    static long threads(int count) throws Exception {
        CyclicBarrier barrier = new CyclicBarrier(count, System::gc);
        long[] sum = new long[1];
        List<Thread> threads = new ArrayList<>();
        for (int i = 0; i < count; i++) {
            int number = i;
            threads.add(new Thread(() -> {
                for (int round = 0; round < 3; round++) {
                    int[] own = new int[1000];
                    own[round] = number;
                    try {
                        barrier.await();
                    } catch (Exception failure) {
                        throw new AssertionError(failure);
                    }
                    synchronized (sum) {
                        sum[0] += own[round];
                    }
                }
            }));
        }
        threads.forEach(Thread::start);
        for (Thread thread : threads) thread.join();
        return sum[0];
    }

    /** Starts threads until there are this many or one is refused, and then shows that the VM is sound. */
    static long mostThreads(int count) throws Exception {
        java.util.concurrent.Semaphore end = new java.util.concurrent.Semaphore(0);
        List<Thread> started = new ArrayList<>();
        try {
            while (started.size() < count) {
                Thread thread = new Thread(end::acquireUninterruptibly);
                thread.start();
                started.add(thread);
            }
        } catch (OutOfMemoryError refusal) {
            System.err.println(refusal.getMessage());
        }
        end.release(count);
        for (Thread thread : started) thread.join();
        return threads(10) == 135 ? started.size() : -1;
    }

    /** Keeps classes until one is refused, drops them, and gives how many there were. Needs some gigabytes. */
    static long mostClasses() throws Exception {
        Assembler.Loader loader = new Assembler.Loader();
        long count = 0;
        try {
            for (;;) {
                Class<?> last = loader.define(new Assembler(55, "Class" + count, "java/lang/Object").toBytes());
                for (count++; last.getName().length() < 20; count++) last = last.arrayType();
            }
        } catch (OutOfMemoryError refusal) {
            loader = null;
            System.err.println(refusal.getMessage());
        }
        return classes(10) > 0 ? count : -1;
    }

    public static volatile Object sink;

    public static int allocate(int value) {
        sink = new int[4];
        return value + 1;
    }

    /** One method of about this many bytes for each of: arithmetic, branches, calls that allocate, and a switch. */
    static long method(int bytes) throws Exception {
        Assembler file = new Assembler(49, "Long", "java/lang/Object");
        Short allocate = file.member(10, "Scale", "allocate", "(I)I");
        // Each step turns local 0 into its next value.
        byte[][] steps = {
            Assembler.bytes(26, 16, 31, 104, 26, 6, 124, 130, 4, 96, 59),
            Assembler.bytes(26, 6, 126, 153, Assembler.u2(6), 132, 0, 7, 132, 0, 2),
            Assembler.bytes(26, 184, allocate, 59),
        };
        for (int kind = 0; kind < steps.length; kind++) {
            Object[] repeated = Collections.nCopies((bytes - 2) / steps[kind].length, steps[kind]).toArray();
            file.method(Assembler.PUBLIC | Assembler.STATIC, "run" + kind, "(I)I", Assembler.bytes(repeated), 26, 172);
        }
        int cases = (bytes - 20) / 8;
        List<Object> code = new ArrayList<>(List.of(26, 170, 0, 0, u4(15 + 8 * cases), u4(0), u4(cases - 1)));
        for (int i = 0; i < cases; i++) code.add(u4(15 + 4 * cases + 4 * i));
        for (int i = 0; i < cases; i++) code.add(Assembler.bytes(17, Assembler.u2(3 * i), 172));
        file.method(Assembler.PUBLIC | Assembler.STATIC, "run3", "(I)I", Assembler.bytes(code.toArray()), 2, 172);

        Class<?> defined = new Assembler.Loader().define(file.toBytes());
        long sum = 0;
        for (int kind = 0; kind < 4; kind++) {
            Method run = defined.getMethod("run" + kind, int.class);
            for (int i = 0; i < 6000; i++) sum += (Integer) run.invoke(null, i);
        }
        return sum;
    }

    /** Loops within loops, each of which runs once. */
    static long nest(int depth) throws Exception {
        List<Object> code = new ArrayList<>(Collections.nCopies(depth, Assembler.bytes(132, 0, 1)));
        for (int level = 0; level < depth; level++) code.add(Assembler.bytes(26, 155, Assembler.u2(-4 - 7 * level)));
        Assembler file = new Assembler(49, "Nest", "java/lang/Object");
        file.method(Assembler.PUBLIC | Assembler.STATIC, "run", "(I)I", Assembler.bytes(code.toArray()), 26, 172);
        Method run = new Assembler.Loader().define(file.toBytes()).getMethod("run", int.class);
        long sum = 0;
        for (int i = 0; i < 10_000; i++) sum += (Integer) run.invoke(null, i) - i;
        return sum;
    }

    static byte[] u4(int value) {
        return Assembler.bytes(Assembler.u2(value >> 16), Assembler.u2(value));
    }

    record Node(Node next, long[] payload) {}

    /** Keeps about this many megabytes alive in lists, replaces a third of them, and collects. */
    static long heap(int megabytes) {
        Node[] lists = new Node[megabytes];
        for (int i = 0; i < megabytes + megabytes / 3; i++) {
            Node list = null;
            for (int node = 0; node < 4096; node++) {
                list = new Node(list, new long[27]);
                list.payload[node % 27] = i + node;
            }
            lists[i < megabytes ? i : 3 * (i - megabytes)] = list;
        }
        System.gc();
        long sum = 0;
        for (Node list : lists) {
            for (int node = 4095; list != null; list = list.next, node--) sum += list.payload[node % 27];
        }
        return sum;
    }

    public static void main(String[] args) throws Exception {
        int size = Integer.parseInt(args[1]);
        System.out.println(switch (args[0]) {
            case "classes" -> classes(size);
            case "loaders" -> loaders(size, null);
            case "kept-loaders" -> loaders(size, new ArrayList<>());
            case "succession" -> succession(size);
            case "refused" -> refused(size);
            case "interfaces" -> interfaces(size);
            case "hierarchy" -> hierarchy(size);
            case "threads" -> threads(size);
            case "most-threads" -> mostThreads(size);
            case "most-classes" -> mostClasses();
            case "method" -> method(size);
            case "nest" -> nest(size);
            default -> heap(size);
        });
    }
}
