// Compiled code calls a mutable call site's target directly, and still sees each change of it.
import static java.lang.invoke.MethodHandles.*;
import static java.lang.invoke.MethodType.methodType;

import java.lang.invoke.*;
import java.util.concurrent.CountDownLatch;

public class CallSites {
    static final MethodHandle SUM = find("sum", methodType(int.class, int.class, int.class));
    static final MutableCallSite OWN = new MutableCallSite(adding(1)), SHARED = new MutableCallSite(adding(0));
    static final MutableCallSite RESTLESS = new MutableCallSite(adding(0));
    static final VolatileCallSite VOLATILE = new VolatileCallSite(adding(1));
    static final SwitchPoint SWITCH = new SwitchPoint();

    static final MethodHandle CALL_OWN = OWN.dynamicInvoker(), CALL_SHARED = SHARED.dynamicInvoker();
    static final MethodHandle CALL_RESTLESS = RESTLESS.dynamicInvoker(), CALL_VOLATILE = VOLATILE.dynamicInvoker();
    static final MethodHandle SWITCHED = SWITCH.guardWithTest(adding(1), adding(1000));
    static final MethodHandle LADDER = ladder(8), TOWER = tower(60);

    static int sum(int left, int right) { return left + right; }

    static boolean isBelow(int limit, int value) { return value < limit; }

    static MethodHandle find(String name, MethodType type) {
        try {
            return lookup().findStatic(CallSites.class, name, type);
        } catch (ReflectiveOperationException missing) {
            throw new AssertionError(missing);
        }
    }

    static MethodHandle adding(int amount) { return insertArguments(SUM, 0, amount); }

    /** Each rung has the same code, and is first passed long after the one before. */
    static MethodHandle ladder(int rungs) {
        MethodHandle below = find("isBelow", methodType(boolean.class, int.class, int.class)), ladder = adding(0);
        for (int rung = rungs; rung > 0; rung--) ladder = guardWithTest(insertArguments(below, 0, rung * 200_000), adding(rung), ladder);
        return ladder;
    }

    /** Call sites whose targets call other sites, for more levels than are inlined. */
    static MethodHandle tower(int levels) {
        return levels == 0 ? adding(1) : new MutableCallSite(filterReturnValue(tower(levels - 1), adding(1))).dynamicInvoker();
    }

    static long changedByItself() throws Throwable {
        long total = 0;
        for (int i = 1; i <= 1_000_000; i++) {
            total += (int) CALL_OWN.invokeExact(i) - i;
            if (i % 250_000 == 0) changeOwn(i);
        }
        return total;
    }

    static void changeOwn(int amount) {
        OWN.setTarget(adding(amount));
        System.gc();
    }

    static int changedByAnother() throws Exception {
        CountDownLatch isHot = new CountDownLatch(1);
        int[] seen = new int[1];
        Thread spinner = new Thread(() -> {
            try {
                for (long trips = 0; (seen[0] = (int) CALL_SHARED.invokeExact(0)) == 0; trips++) {
                    if (trips == 1_000_000) isHot.countDown();
                }
            } catch (Throwable failure) {
                throw new AssertionError(failure);
            }
        });
        spinner.start();
        isHot.await();
        Thread.sleep(100);
        SHARED.setTarget(adding(7));
        MutableCallSite.syncAll(new MutableCallSite[] {SHARED});
        spinner.join();
        return seen[0];
    }

    static int restless(int value) throws Throwable { return (int) CALL_RESTLESS.invokeExact(value) + (int) CALL_VOLATILE.invokeExact(0); }

    static int switched(int value) throws Throwable { return (int) SWITCHED.invokeExact(value); }

    static int climb(int value) throws Throwable { return (int) LADDER.invokeExact(value) - value; }

    static int descend(int value) throws Throwable { return (int) TOWER.invokeExact(value) - value; }

    /** Makes `descend` hot with as little of the stack left as will do. */
    static long descendAtTheLimit() throws Throwable {
        try {
            return descendAtTheLimit();
        } catch (StackOverflowError full) {
            long total = 0;
            for (int i = 0; i < 30_000; i++) total += descend(i);
            return total;
        }
    }

    public static void main(String[] args) throws Throwable {
        System.out.println(changedByItself() + " " + changedByAnother());
        long restless = 0, switched = 0, climbed = 0;
        for (int round = 0; round < 40; round++) {
            RESTLESS.setTarget(adding(round));
            VOLATILE.setTarget(adding(-3 * round));
            for (int i = 0; i < 30_000; i++) restless += restless(i) - i;
        }
        for (int i = 0; i < 400_000; i++) {
            if (i == 300_000) SwitchPoint.invalidateAll(new SwitchPoint[] {SWITCH});
            switched += switched(0);
        }
        for (int i = 0; i < 1_800_000; i++) climbed += climb(i);
        for (int i = 0; i < 200; i++) descend(i);
        System.out.println(restless + " " + switched + " " + climbed + " " + descendAtTheLimit());
    }
}
