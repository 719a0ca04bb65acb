// A new subclass invalidates code whose frames wait in calls of every result type, and in a loop on another thread.
public class WaitingFrames {
    static class Base { int step() { return 1; } }
    public static class Late extends Base { int step() { return 1000; } }

    static Base current = new Base();
    static volatile Base published = current;
    static volatile long trips;
    static boolean load;

    static void bottom() {
        if (!load) return;
        try {
            published = current = (Base) Class.forName("WaitingFrames$Late").getConstructor().newInstance();
        } catch (ReflectiveOperationException e) {
            throw new AssertionError(e);
        }
        System.gc();
        throw new IllegalStateException("from below");
    }

    static String object(int depth) {
        String mine = depth % 2 == 0 ? "e" : "o";
        try {
            if (depth > 0) return number(depth - 1) > 2000 ? mine + current.step() : mine;
            bottom();
            return mine;
        } catch (IllegalStateException e) {
            return e.getMessage() + current.step();
        }
    }

    static double number(int depth) { return 0.5 * depth + wide(depth) + current.step(); }

    static long wide(int depth) { return object(depth).length() + (long) current.step() * depth; }

    public static void main(String[] args) throws Exception {
        Thread spinner = new Thread(() -> {
            while (published.step() == 1) trips++;
        });
        spinner.start();
        double sum = 0;
        for (int i = 0; i < 20_000; i++) sum += number(i & 7);
        while (trips < 1_000_000) Thread.sleep(1);
        load = true;
        System.out.println(sum + " " + number(40) + " " + object(0));
        spinner.join();
    }
}
