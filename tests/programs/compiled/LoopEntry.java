// Methods that run once enter compiled code in their loops, with their locals and locks.
public class LoopEntry {
    static String everyType(long wide, float narrow, double precise, StringBuilder log) {
        char letter = 'a';
        for (int outer = 0; outer < 300; outer++) {
            for (int inner = -500; inner < 500; inner++) {
                wide = wide * 31 + inner;
                narrow += 0.25f;
                precise = precise * 0.999 + inner;
                letter += inner & 1;
            }
            if (outer % 100 == 99) log.append(outer).append(' ');
        }
        return log.toString() + wide + " " + narrow + " " + precise + " " + (int) letter;
    }

    static synchronized int underLocks(Object lock, int limit) {
        int sum = 0;
        synchronized (lock) {
            for (int i = 0; i < 400_000; i++) sum += 1000 / (limit - i);
            System.out.println(Thread.holdsLock(lock) + " " + Thread.holdsLock(LoopEntry.class));
        }
        return sum;
    }

    public static void main(String[] args) {
        System.out.println(everyType(-7, 1, 2, new StringBuilder()));
        Object lock = new Object();
        try {
            underLocks(lock, 300_000);
        } catch (ArithmeticException e) {
            System.out.println(e.getMessage() + " at line " + e.getStackTrace()[0].getLineNumber());
        }
        System.out.println(Thread.holdsLock(lock) + " " + Thread.holdsLock(LoopEntry.class));
        System.out.println(underLocks(lock, 400_100));
        System.out.println(Thread.holdsLock(lock) + " " + Thread.holdsLock(LoopEntry.class));
    }
}
