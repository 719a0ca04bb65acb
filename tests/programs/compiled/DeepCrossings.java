// A deep recursion alternates between a method that is compiled and one that has never run.
import java.util.function.IntUnaryOperator;

public class DeepCrossings {
    static int hot(IntUnaryOperator step, int depth) { return depth == 0 ? 0 : step.applyAsInt(depth - 1) + 1; }

    static final class Cold implements IntUnaryOperator {
        public int applyAsInt(int depth) { return hot(this, depth); }
    }

    public static void main(String[] args) {
        IntUnaryOperator[] steps = {depth -> 1, depth -> 2, depth -> 3, depth -> 4};
        long sum = 0;
        for (int i = 0; i < 100_000; i++) sum += hot(steps[i & 3], i % 5);
        System.out.println(sum + " " + hot(new Cold(), 4000));
    }
}
