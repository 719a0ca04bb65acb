import java.util.concurrent.SynchronousQueue;
import java.util.concurrent.atomic.AtomicReference;

/** The public methods make one Box for each call, and their names say how many of 3,000 outlive their frame. */
public class Lifetimes {
    static final class Box {
        int value;
        Object held;
    }

    static final Object[] OLD = new Object[4];
    static final AtomicReference<Object> ATOMIC = new AtomicReference<>();
    static final SynchronousQueue<Object> QUEUE = new SynchronousQueue<>();
    static Object kept;
    static volatile Object published;

    static final class Carrier extends RuntimeException {
        Object load;

        Carrier() { super(null, null, false, false); }
    }

    static {
        Thread taker = new Thread(() -> {
            try {
                while (true) QUEUE.take();
            } catch (InterruptedException unexpected) { }
        });
        taker.setDaemon(true);
        taker.start();
    }

    static Object[] newArray(int depth) { return depth == 0 ? new Object[1] : newArray(depth - 1); }

    static void fail(Carrier carrier, int depth) {
        if (depth == 0) throw carrier;
        fail(carrier, depth - 1);
    }

    public static int noneThatIsStoredAndCleared(int x) {
        kept = new Box();
        for (int litter = 0; litter < 8; litter++) published = new byte[200];
        kept = null;
        return x;
    }

    public static int noneInACalleesResultThatIsDropped(int x) {
        newArray(4)[0] = new Box();
        return x;
    }

    public static int allInAStatic(int x) { return (kept = new Box()) == null ? 0 : x; }

    public static int allBehindAnotherNewObject(int x) {
        Object[] array = newArray(4);
        array[0] = new Box();
        OLD[x & 3] = array;
        return x;
    }

    public static int allThatAreCopiedIntoAnOldArray(int x) {
        System.arraycopy(new Object[] {new Box()}, 0, OLD, x & 3, 1);
        return x;
    }

    public static int allThatArePublished(int x) {
        published = new Box();
        return x;
    }

    public static int allThatAreSwappedIn(int x) { return ATOMIC.getAndSet(new Box()) == null ? 0 : x; }

    public static int allThatAreThrown(int x) {
        Carrier carrier = new Carrier();
        carrier.load = new Box();
        fail(carrier, 4);
        return x;
    }

    public static int allThatAnotherThreadTakes(int x) throws InterruptedException {
        QUEUE.put(new Box());
        return x;
    }

    public static int aTenthThatAreKept(int x) {
        OLD[0] = new Box();
        if (x % 10 != 0) OLD[0] = null;
        return x;
    }

    public static int madeByTheVm(int x) {
        int[][][] cube = new int[2 + (x & 1) * 2][3][1];
        Class<?> element = x < 0 ? long.class : short.class;
        return cube.length + java.lang.reflect.Array.getLength(java.lang.reflect.Array.newInstance(element, 2, 2));
    }
}
