// One thread closes an arena while another reads from it, in a compiled loop that has checked it only once.
import java.lang.foreign.*;

public class ClosedArena {
    static volatile boolean isWarm;

    static long sum(MemorySegment segment, long trips) {
        long sum = 0;
        for (long trip = 0; trip < trips; trip++) sum += segment.get(ValueLayout.JAVA_LONG, (trip & 0xfffff) * 8);
        return sum;
    }

    public static void main(String[] args) throws Exception {
        for (int round = 0; round < 3; round++) {
            Arena arena = Arena.ofShared();
            MemorySegment segment = arena.allocate(64 << 20, 8);
            Thread reader = new Thread(() -> {
                try {
                    for (int i = 0; i < 10_000; i++) sum(segment, 100);
                    isWarm = true;
                    sum(segment, Long.MAX_VALUE);
                } catch (IllegalStateException closed) {
                    System.out.println("closed");
                }
            });
            isWarm = false;
            reader.start();
            do Thread.sleep(50); while (!isWarm);
            arena.close();
            reader.join();
        }
    }
}
