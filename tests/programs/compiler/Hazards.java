/** Each method tempts a pass to go wrong. The answers are the interpreter's. */
public class Hazards {
    static class Cell { int value = 3; }

    static Cell cell = new Cell();
    static int[] numbers = new int[40];
    static Object[] strings = new String[] {"a", "bc"}, mixed = {1, 2};
    static int limit = 30, zero;

    /** The test for null becomes one of the index, and so does not name the value that is loaded from. */
    public static int aLoadFromAChosenElementStaysBehindItsNullTest(int x) {
        Cell present = cell;
        int sum = present.value;
        Cell[] cells = {present, null};
        Cell chosen = cells[x % 8 == 7 ? 1 : zero & 1];
        for (int i = 0, end = limit; i < end; i++) sum += chosen != null ? chosen.value : i;
        return sum;
    }

    public static int anElementHasTheTypeOfItsArrayOnlyBehindTheCast(int x) {
        Object[] array = x % 4 == 0 ? mixed : strings;
        int sum = array.length, index = zero;
        for (int i = 0, end = limit; i < end; i++) {
            if (array instanceof String[] known) sum += known[index] == null ? 1 : 2;
            sum += array[index] instanceof String ? 100 : 7;
        }
        return sum;
    }

    /** Every complete trip of the outer loop tests its counter, but an access in the inner loop can come first. */
    public static int aCounterIsBoundedOnlyAfterItsTest(int x) {
        int[] local = numbers;
        int sum = 0, end = local.length;
        for (int i = 0; ; i++) {
            int turn = i < end || x > 2000 ? 2 : 1;
            while (true) {
                if (--turn > 0) {
                    sum += local[i] + 1;
                } else {
                    if (i >= end) return sum;
                    if (turn < -1) break;
                }
            }
        }
    }

    record Leaking(int value) {
        static volatile Leaking latest;

        Leaking(int value) {
            latest = this;
            Leaking same = latest;
            int early = same.value;
            this.value = value;
            seen = 7 * early + same.value;
        }
    }

    static int seen;

    public static int aFinalFieldChangesWhileItsObjectIsConstructed(int x) { return new Leaking(x).value + seen; }

    /** The two methods have the same place in their classes' tables, and other parameters and results. */
    static class Measured { long size() { return 7; } }
    static class Named { int letter(int index) { return "name".charAt(index); } }
    static class Larger extends Measured { long size() { return 8; } }

    static Measured[] measured = {new Measured(), new Larger(), new Measured() { long size() { return 9; } }};

    static long sizeOf(Object object) { return ((Measured) object).size(); }

    public static long aCallBehindAFailingCastGetsNoOtherMethod(int x) {
        Named named = new Named();
        return named.letter(x & 3) + sizeOf(measured[x % 3]) + (x % 2 == 0 ? sizeOf(named) : 0);
    }

    public static long aCallGetsNoOtherMethodWhenOnlyEscapeAnalysisShowsTheClass(int x) {
        Object[] holder = {new Named(), measured[x % 3]};
        zero = numbers.clone().length - numbers.length;
        return x % 8 == 0 ? sizeOf(holder[0]) : sizeOf(holder[1]);
    }
}
