import java.lang.invoke.MethodHandle;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.MethodType;
import java.lang.invoke.VarHandle;
import java.util.function.IntUnaryOperator;

public class Passes {
    static class Counter {
        int count, step = 3;
        int next() { return count + step; }
    }

    interface Shape { int area(int x); }
    record Square() implements Shape { public int area(int x) { return x * x; } }
    record Strip() implements Shape { public int area(int x) { return x + x; } }

    static final Shape[] SHAPES = {new Square(), new Strip()};
    static final int SCALE = Integer.parseInt("12");
    static final MethodHandle ADD;
    static final VarHandle COUNT;
    static Counter counter = new Counter();
    static int[] numbers = new int[40];
    static int limit = 30;

    static {
        try {
            ADD = MethodHandles.lookup().findStatic(Integer.class, "sum", MethodType.methodType(int.class, int.class, int.class));
            COUNT = MethodHandles.lookup().findVarHandle(Counter.class, "count", int.class);
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    // = Multiply: 1, or 2 without jit.value_numbering
    public static int commonSubexpressionsAreComputedOnce(int x) { return (x * 77 + 1) ^ (x * 77 + 2); }

    // = Divide: 0, or 1 without jit.value_numbering
    // = Remainder: 0, or 1 without jit.value_numbering
    public static long divisionByAConstantIsMultiplication(int x) { return (x - 1500) / 7 + (x - 1500L) * 999_999_937 % -1000; }

    // = Load: 0
    public static int staticFinalsAreConstants(int x) { return x * SCALE; }

    // = Load I32: 1, or 2 without jit.load_elimination
    public static int aFieldIsLoadedOnce(int x) { return counter.step * x + counter.step; }

    // RangeCheck: 1
    public static int aCheckImpliesALaterOne(int x) {
        int[] local = numbers;
        return local[x % 40]++ + local[x % 40];
    }

    // Unreached: 1
    // Multiply: 0
    public static int aBranchThatNeverRanIsLeftOut(int x) { return x < 0 ? x * 99 : x; }

    // Call: 0, or 1 without jit.inlining
    // ShapeOf: 0
    public static int theHierarchyBindsACall(int x) { return counter.next() + x; }

    // Call: 0, or 2 without jit.inlining
    public static int twoReceiverClassesAreInlined(int x) { return SHAPES[x & 1].area(x); }

    // Call: 0
    public static int aConstantMethodHandleFolds(int x) throws Throwable { return (int) ADD.invokeExact(x, 5); }

    // Call: 0
    // FetchAndAdd: 1
    public static int aVarHandleFolds(int x) { return (int) COUNT.getAndAdd(counter, x); }

    // Call: 0
    public static int aVarHandleFoldsThoughItsModeIsNumberZero(int x) { return (int) COUNT.get(counter) + x; }

    // Call: 0
    // = New: 0
    public static int aLambdaFolds(int x) {
        IntUnaryOperator add = y -> x + y;
        return add.applyAsInt(4);
    }

    // BitCount: 1, or 0 without jit.intrinsics
    public static int intrinsicsAreOperations(int x) { return Integer.bitCount(x); }

    // Phi: 0, or 2 without jit.loop_unrolling
    public static int aShortLoopIsUnrolled(int x) {
        for (int i = 0; i < 4; i++) x = x * 5 + i;
        return x;
    }

    // RangeCheck: 0, or 1 without jit.range_check_elimination
    // Poll: 0
    public static int aCountedLoopHasNoChecks(int x) {
        int[] local = numbers;
        for (int i = 0, end = limit; i < end; i++) x += local[i + 1];
        return x;
    }

    // Poll: 1, or 1 without jit.inlining
    public static int aLoopThatCallsPollsSinceItsCalleeMayNot(int x) {
        while (x > 0) x -= counter.step + Integer.signum(x);
        return x;
    }

    // Poll: 1
    public static int anyOtherLoopPolls(int x) {
        int steps = 0;
        for (x++; x != 1; steps++) x = x % 2 == 0 ? x / 2 : 3 * x + 1;
        return steps;
    }

    // Guard(NotEqual, Predicate): 1, or 0 without jit.loop_invariant_motion
    public static int aNullCheckLeavesItsLoop(int x) {
        int sum = 0;
        for (int rest = x + 1000; rest != 0; rest >>>= 1) sum += counter.step;
        return sum;
    }

    // Select: 1
    // Branch: 0
    public static int anUnpredictableChoiceHasNoBranch(int x) { return (x & 1) == 0 ? x + 1 : x ^ 9; }

    // Catch: 1
    // ZeroDivisor: 0
    public static int aFrequentExceptionGetsAPath(int x) {
        try {
            return 100 / (x & 3);
        } catch (ArithmeticException zero) {
            return -1;
        }
    }
}
