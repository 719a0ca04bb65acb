import java.lang.reflect.Field;
import jdk.internal.vm.annotation.Contended;
import sun.misc.Unsafe;

/** Two threads each count in a field of their own. The annotation counts only with -XX:-RestrictContended. */
public final class FalseSharing {
    @Contended volatile long first;
    @Contended volatile long second;

    void countFirst() {
        for (int i = 0; i < 5_000_000; i++) {
            first++;
        }
    }

    void countSecond() {
        for (int i = 0; i < 5_000_000; i++) {
            second++;
        }
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 6; round++) {
            FalseSharing counters = new FalseSharing();
            Thread other = new Thread(counters::countSecond);
            long start = System.nanoTime();
            other.start();
            counters.countFirst();
            other.join();
            System.out.println("ms=" + (System.nanoTime() - start) / 1e6);
        }
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        Unsafe unsafe = (Unsafe) field.get(null);
        long distance = unsafe.objectFieldOffset(FalseSharing.class.getDeclaredField("second"))
            - unsafe.objectFieldOffset(FalseSharing.class.getDeclaredField("first"));
        System.out.println("distance=" + distance);
    }
}
