import java.lang.reflect.Field;
import sun.misc.Unsafe;

/** Prints the first word of one object after each thing that happens to it. */
public final class Locks {
    static final class Subject {}

    static Unsafe unsafe;
    static Object garbage;

    static void show(String state, Object object) {
        System.out.println(state + "\t" + Long.toHexString(unsafe.getLong(object, 0L)));
    }

    static void fillNursery() {
        for (int i = 0; i < 16_000; i++) {
            garbage = new byte[1000];
        }
    }

    public static void main(String[] args) throws Exception {
        Field field = Unsafe.class.getDeclaredField("theUnsafe");
        field.setAccessible(true);
        unsafe = (Unsafe) field.get(null);
        System.gc();

        Subject object = new Subject();
        show("new", object);
        synchronized (object) {
            show("locked for the first time", object);
        }
        show("unlocked again", object);
        object.hashCode();
        show("hashed", object);
        fillNursery();
        fillNursery();
        show("older", object);
        Thread rival = new Thread(() -> {
            synchronized (object) {
                garbage = null;
            }
        });
        synchronized (object) {
            show("locked", object);
            rival.start();
            while (rival.getState() != Thread.State.BLOCKED) {
                Thread.sleep(1);
            }
            show("wanted by a second thread", object);
        }
        rival.join();
        show("free", object);
        fillNursery();
        show("free after a collection", object);
    }
}
