// flags: -Xmx24m
// The heap fills up in a frame whose locked scratch objects were never allocated. The error is caught and no lock stays held.
public class FullHeapRebuild {
    static final class Link { Link next; }
    static final class Scratch { long a, b, c, d; Scratch self; }

    static final Object LOCK = new Object();
    static Link chain;

    static long grow(int value) {
        Scratch scratch = new Scratch();
        scratch.self = scratch;
        scratch.a = value;
        synchronized (LOCK) {
            synchronized (scratch) {
                Link link = new Link();
                link.next = chain;
                chain = link;
            }
        }
        return scratch.self.a;
    }

    public static void main(String[] args) {
        for (int round = 0; round < 3; round++) {
            try {
                for (int i = 0; ; i++) {
                    if (grow(i) != i) throw new AssertionError();
                }
            } catch (OutOfMemoryError e) {
                chain = null;
                System.out.println("caught, holding " + Thread.holdsLock(LOCK));
            }
        }
    }
}
