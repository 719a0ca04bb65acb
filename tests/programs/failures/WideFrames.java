// flags: -Xss512k -Xmx64m
// Recursion with local arrays in every frame runs out of stack, where compiled code keeps such arrays, while objects move.
public class WideFrames {
    static int deepest;
    static volatile Object sink;

    static long descend(int depth, int limit) {
        long[] numbers = new long[100];
        Object[] held = new Object[50];
        for (int i = 0; i < numbers.length; i++) numbers[i] = depth + i;
        held[depth % 50] = sink = new int[] {depth};
        deepest = depth;
        long below = 0;
        if (depth < limit) {
            try {
                below = descend(depth + 1, limit);
            } catch (StackOverflowError error) {
                sink = new byte[1 << 20];
            }
        }
        boolean intact = numbers[depth % 100] == depth + depth % 100 && ((int[]) held[depth % 50])[0] == depth;
        return below + (intact ? 0 : 1);
    }

    public static void main(String[] args) {
        long damaged = 0;
        for (int i = 0; i < 3000; i++) damaged += descend(0, 60);
        for (int round = 0; round < 8; round++) damaged += descend(0, Integer.MAX_VALUE);
        System.out.println(damaged + " frames damaged, deep enough " + (deepest > 2000));
    }
}
