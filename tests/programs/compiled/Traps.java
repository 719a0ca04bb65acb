// Each speculation fails once, inside inlined frames that hold values of every type.
public class Traps {
    interface Shape { int sides(); }
    static final class Square implements Shape { public int sides() { return 4; } }
    static final class Triangle implements Shape { public int sides() { return 3; } }

    static int read(int[] values, int index, int divisor, Object text, Shape shape) {
        int sum = values[index] / divisor + ((String) text).length() + shape.sides();
        return index == 2 ? -sum : sum;
    }

    static String describe(long wide, float narrow, double precise, int[] values, int index, int divisor, Object text, Shape shape) {
        long mixed = wide * 3 + index;
        float half = narrow / 2;
        double root = Math.sqrt(precise);
        try {
            mixed += mixed * read(values, index, divisor, text, shape);
        } catch (RuntimeException e) {
            return e.getClass().getSimpleName() + " " + mixed + " " + half + " " + root;
        }
        return mixed > 0 && half > 0 && root > 0 ? null : mixed + " " + half + " " + root;
    }

    static String only;

    static void after(String name, int[] values, int index, int divisor, Object text, Shape shape) {
        if (only != null && !only.equals(name)) return;
        int[] usual = {1, 2, 3};
        Shape square = new Square();
        for (int i = 0; i < 30_000; i++) describe(i + 1, 1, 2, usual, i & 1, 1, "ab", square);
        System.out.println(name + ": " + describe(-1L << 40, 3.5f, 6.25, values, index, divisor, text, shape));
    }

    public static void main(String[] args) {
        only = args.length > 0 ? args[0] : null;
        int[] values = {10, 20, 30};
        after("null", null, 0, 1, "", new Square());
        after("range", values, 3, 1, "", new Square());
        after("zero", values, 0, 0, "", new Square());
        after("cast", values, 0, 1, 5, new Square());
        after("receiver", values, 1, 2, "abc", new Triangle());
        after("branch", values, 2, -1, "", new Square());
    }
}
