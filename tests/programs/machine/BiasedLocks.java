// flags: -XX:+UseBiasedLocking
// Locks stay exclusive and hashes stable while objects change hands: held or free, one by one and in bulk.
import java.util.concurrent.*;

public class BiasedLocks {
    static final class Counter {
        int value;

        synchronized void add(int depth) {
            if (depth > 0) add(depth - 1);
            else value++;
        }
    }

    public static void main(String[] args) throws Exception {
        Object held = new StringBuffer();
        ExecutorService pool = Executors.newFixedThreadPool(3);
        Future<Boolean> rival;
        synchronized (held) {
            synchronized (held) {
                int hash = pool.submit(held::hashCode).get();
                rival = pool.submit(() -> { synchronized (held) { return held.hashCode() == hash; } });
            }
            Thread.sleep(20);
            System.out.println("held " + Thread.holdsLock(held) + " rival done " + rival.isDone());
            held.wait(1);
        }
        System.out.println("same hash " + rival.get() + " held " + Thread.holdsLock(held));

        long total = 0;
        for (int round = 0; round < 100; round++) {
            Counter[] counters = {new Counter(), new Counter(), new Counter()};
            Callable<Object> work = () -> {
                for (int i = 0; i < 3000; i++) counters[i % 3].add(i & 1);
                return null;
            };
            work.call();
            for (Future<Object> done : pool.invokeAll(java.util.List.of(work, work, work))) done.get();
            for (Counter counter : counters) total += counter.value;
        }
        System.out.println(total);
        pool.shutdown();
    }
}
