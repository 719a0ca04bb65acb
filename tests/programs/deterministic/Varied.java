import java.lang.ref.Cleaner;
import java.util.*;
import java.util.concurrent.ConcurrentSkipListMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.*;

/** Allocates in ways that depend on all that varies between ordinary runs. */
public class Varied {
    static final AtomicInteger finalized = new AtomicInteger(), cleaned = new AtomicInteger();
    static volatile Object sink;

    static final class Mortal {
        @Override
        @SuppressWarnings({"deprecation", "removal"})
        protected void finalize() { sink = new int[finalized.incrementAndGet() & 63]; }
    }

    record Point(int x, int y) { }

    public static void main(String[] arguments) {
        Cleaner cleaner = Cleaner.create();
        Map<Object, byte[]> weak = new WeakHashMap<>();
        Map<Integer, String> skipList = new ConcurrentSkipListMap<>();
        Random random = new Random();
        Object[] kept = new Object[20_000];
        long sum = 0;
        for (int step = 0; step < 200_000; step++) {
            kept[random.nextInt(kept.length)] = new byte[new Object().hashCode() & 255];
            sum += new Point(step, 3).x();
            if (step % 64 == 0) {
                sink = new Mortal();
                cleaner.register(new Object(), () -> sink = new long[cleaned.incrementAndGet() & 15]);
                weak.put(new Object(), new byte[40]);
                skipList.put(step & 8191, Stream.of(step, weak.size()).map(String::valueOf).collect(Collectors.joining()));
                sum = sum * 31 + finalized.get() + cleaned.get() + weak.size();
            }
        }
        System.out.println(Set.of("a", "b", "c", "d", "e", "f", "g") + " " + new SplittableRandom().nextLong() + " " + sum);
        System.out.println("finalized " + (finalized.get() > 0) + ", cleaned " + (cleaned.get() > 0));
    }
}
