// flags: -Xss256k
// The stack runs out at every depth around wait, a class initialiser, a reflective call and a native method. Each time the error
// can be caught, and no lock, waiter or half-made class is left behind.
import java.io.File;
import java.lang.reflect.*;

public class Overflows {
    interface Action { void run() throws Throwable; }

    static final Object LOCK = new Object();
    static int overflows;

    /** Tries the action in each frame on the way back from the stack's end, and says whether it has succeeded at last. */
    static boolean atTheBrink(Action action) throws Throwable {
        try {
            if (atTheBrink(action)) return true;
        } catch (StackOverflowError error) {
            overflows++;
        }
        action.run();
        return true;
    }

    static void check(String label, Action action) throws Throwable {
        action.run();
        overflows = 0;
        for (int round = 0; round < 10; round++) atTheBrink(action);
        System.out.println(label + ": overflowed " + (overflows >= 10) + ", holds the lock " + Thread.holdsLock(LOCK));
    }

    static void waitAtEveryLevel() throws InterruptedException {
        synchronized (LOCK) {
            Thread.currentThread().interrupt();
            try {
                LOCK.wait();
            } catch (InterruptedException expected) {
                waitAtEveryLevel();
            }
        }
    }

    static int descend(int depth) { return descend(depth + 1) + 1; }

    static class Bottomless { static final int VALUE = descend(0); }

    static class Brink { static int value = 7; }

    public static void reflect(Method self) throws Throwable {
        try {
            self.invoke(null, self);
        } catch (InvocationTargetException wrapped) {
            throw wrapped.getCause();
        }
    }

    static String attempt(Action action) {
        try {
            action.run();
            return "succeeded";
        } catch (Throwable thrown) {
            return thrown.getClass().getSimpleName();
        }
    }

    public static void main(String[] args) throws Throwable {
        check("wait", () -> { synchronized (LOCK) { synchronized (LOCK) { LOCK.wait(1); } } });
        check("natives", () -> { synchronized (LOCK) { new File(".").list(); new int[3].clone(); Class.forName("java.lang.Long"); } });

        System.out.println("nested waits: " + attempt(Overflows::waitAtEveryLevel));
        Thread.interrupted();
        Thread waiter = new Thread(() -> { synchronized (LOCK) { LOCK.notify(); } });
        synchronized (LOCK) {
            waiter.start();
            LOCK.wait();
        }
        System.out.println("the lock still works");

        Method self = Overflows.class.getMethod("reflect", Method.class);
        System.out.println("reflection: " + attempt(() -> reflect(self)));

        System.out.println("initialiser: " + attempt(() -> System.out.println(Bottomless.VALUE)));
        try {
            System.out.println(Bottomless.VALUE);
        } catch (NoClassDefFoundError again) {
            System.out.println("again: " + again.getMessage() + ", for " + again.getCause());
        }

        // Whether its initialiser had begun when the stack ran out is chance, but another thread must not wait for it.
        Class.forName("Overflows$Brink", false, Overflows.class.getClassLoader());
        String[] outcomes = {attempt(() -> atTheBrink(() -> Brink.value++)), null};
        Thread other = new Thread(() -> outcomes[1] = attempt(() -> Brink.value++));
        other.start();
        other.join();
        System.out.println("initialised at the brink: " + outcomes[0].equals(outcomes[1]));
    }
}
