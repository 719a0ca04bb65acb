// A branch and a receiver class turn up only once a method has left the interpreter, and so does a very long loop.
import java.util.function.IntSupplier;

public class LateProfile {
    static int pick(IntSupplier source, int value) { return value < 1000 ? source.getAsInt() : source.getAsInt() - value; }

    static long spin(int trips) {
        long sum = 0;
        for (int i = 0; i < trips; i++) sum = sum * 31 + i;
        return sum;
    }

    public static void main(String[] args) {
        IntSupplier first = () -> 1, second = () -> 2;
        long sum = pick(first, 5000);
        for (int i = 0; i < 3000; i++) sum += pick(i > 1500 && i < 1600 ? second : first, i < 2000 ? i : 0);
        for (int i = 0; i < 3000; i++) sum += pick(first, 0);
        sum += pick(second, 7000);
        for (int i = 0; i < 500; i++) sum += spin(2);
        System.out.println(sum + " " + spin(5_000_000));
    }
}
