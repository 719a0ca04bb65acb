// flags: -Xmx48m
// Threads define, run, compile and drop classes, while others walk their stacks, fight over locks and collect.
import java.lang.invoke.*;
import java.lang.management.ManagementFactory;
import java.lang.reflect.*;
import java.util.*;
import java.util.concurrent.*;
import java.util.function.IntSupplier;

public class Bustle {
    public static class Base {
        public int echo(int value) { return value; }
    }

    public static class Plug extends Base {
        public synchronized int echo(int value) {
            if (value == 999) throw new IllegalStateException();
            IntSupplier same = () -> value;
            return same.getAsInt();
        }
    }

    public static class Hidden extends Base {
        public int echo(int value) { return new int[] {value}[0]; }
    }

    /** Has a `Plug` of its own, which threads race to define. */
    static class Loader extends ClassLoader {
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.equals("Bustle$Plug")) return super.loadClass(name, resolve);
            try {
                return defineClass(name, PLUG, 0, PLUG.length);
            } catch (LinkageError duplicate) {
                return findLoadedClass(name);
            }
        }
    }

    interface Job { void run(Random random) throws Throwable; }

    static final byte[] PLUG = bytesOf("Bustle$Plug"), HIDDEN = bytesOf("Bustle$Hidden");
    static final int[][] COUNTERS = new int[8][1];
    static volatile Loader loader = new Loader();
    static volatile Throwable lastThrown = new Throwable();
    static volatile Object sink;

    static byte[] bytesOf(String name) {
        try (var file = Bustle.class.getResourceAsStream(name + ".class")) {
            return file.readAllBytes();
        } catch (java.io.IOException failure) {
            throw new AssertionError(failure);
        }
    }

    static Class<?> plug() throws Exception {
        return Class.forName("Bustle$Plug", true, loader);
    }

    static void exercise(Class<?> type, int calls) throws Exception {
        Base instance = (Base) type.getConstructor().newInstance();
        for (int value = 0; value < calls; value++) {
            try {
                if (instance.echo(value) != value) throw new AssertionError(value);
            } catch (IllegalStateException expected) {
                lastThrown = expected;
            }
        }
    }

    static void callThroughHandle(Class<?> type) throws Throwable {
        MethodHandle echo = MethodHandles.lookup().unreflect(type.getMethod("echo", int.class)).bindTo(type.getConstructor().newInstance());
        for (int value = 0; value < 300; value++) {
            if ((int) echo.invokeExact(value) != value) throw new AssertionError(value);
        }
    }

    static void count(Random random) throws InterruptedException {
        for (int i = 0; i < 500; i++) {
            int[] counter = COUNTERS[random.nextInt(COUNTERS.length)];
            synchronized (counter) {
                int before = counter[0];
                sink = new int[counter.hashCode() & 31];
                counter[0] = before + 1;
                if (i == 250) counter.wait(1);
            }
        }
    }

    static final List<Job> JOBS = List.of(
        random -> loader = new Loader(),
        random -> exercise(plug(), random.nextInt(10_000)),
        random -> exercise(MethodHandles.lookup().defineHiddenClass(HIDDEN, true).lookupClass(), random.nextInt(10_000)),
        random -> callThroughHandle(plug()),
        random -> sink = Array.newInstance(plug(), 2, 2),
        random -> sink = Proxy.newProxyInstance(loader, new Class<?>[] {Runnable.class}, (proxy, method, arguments) -> null),
        random -> sink = lastThrown.getStackTrace(),
        random -> sink = random.nextBoolean() ? Thread.getAllStackTraces() : ManagementFactory.getThreadMXBean().dumpAllThreads(true, false),
        random -> { if (random.nextInt(6) == 0) System.gc(); },
        Bustle::count);

    public static void main(String[] args) throws Exception {
        List<Callable<Void>> workers = new ArrayList<>();
        for (int seed = 0; seed < 4; seed++) {
            Random random = new Random(seed);
            workers.add(() -> {
                try {
                    for (int job = 0; job < 200; job++) JOBS.get(random.nextInt(JOBS.size())).run(random);
                    return null;
                } catch (Throwable failure) {
                    throw new Exception(failure);
                }
            });
        }
        ExecutorService pool = Executors.newFixedThreadPool(workers.size());
        List<Future<Void>> results = pool.invokeAll(workers);
        pool.shutdown();
        for (Future<Void> result : results) result.get();
        System.gc();
        boolean hasUnloaded = ManagementFactory.getClassLoadingMXBean().getUnloadedClassCount() > 50;
        System.out.println(Arrays.stream(COUNTERS).mapToInt(counter -> counter[0]).sum() + " " + hasUnloaded);
    }
}
