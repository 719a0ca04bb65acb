public class Escapes {
    static final class Point {
        int x, y;
        Point next;

        Point(int x, int y) { this.x = x; this.y = y; }
        synchronized int sum() { return x + y; }
    }

    static class Mortal {
        static int dead;

        @SuppressWarnings("deprecation")
        protected void finalize() { dead++; }
    }

    static final Point SHARED = new Point(1, 2), OTHER = new Point(3, 4);
    static Object kept;

    static int borrow(Point point, int depth) { return depth == 0 ? point.x++ : borrow(point, depth - 1) + point.y; }

    static int keep(Point point, int depth) {
        if (depth == 0) kept = point;
        return depth == 0 ? 0 : keep(point, depth - 1) + 1;
    }

    static Point bounds(int from, int to) {
        if (to - from < 2) return new Point(from, from * 7 % 11);
        Point left = bounds(from, (from + to) / 2), right = bounds((from + to) / 2, to);
        return new Point(Math.min(left.x, right.x), Math.max(left.y, right.y));
    }

    static Point chain(int depth) {
        Point next = depth == 0 ? null : chain(depth - 1), point = new Point(depth, 1);
        point.next = next;
        return point;
    }

    // = New: 0
    // = Parcel: 4, or 0 without escape.returned_fields
    public static int aRecursionReturnsFields(int x) { return bounds(x, x + 16).y; }

    // = Parcel: 0
    public static int aRecursionThatKeepsItsResultsDoesNot(int x) { return chain(6).next.next.x + x; }

    // = New: 0, or 1 without escape.analysis
    // StackAddress: 0, or 1 without escape.scalar_replacement
    // Scalar: Escapes$Point: 1
    public static int aTemporaryIsItsFields(int x) { return new Point(x, 2).x; }

    // = New: 0, or 1 without escape.analysis
    public static int anUnusedObjectStaysOnlyWithTheAnalysisOff(int x) {
        new Point(x, x);
        return x;
    }

    // MonitorEnter: 0, or 1 without escape.lock_elision
    // MonitorExit: 0, or 1 without escape.analysis
    public static int aLocalLockIsElided(int x) { return new Point(x, 2).sum(); }

    // Scalar: Escapes$Point: 2
    public static int objectsMergeInAPhi(int x) { return ((x & 1) == 0 ? new Point(x, 1) : new Point(2, x)).x; }

    // Scalar: Escapes$Point: 2
    public static int aLoopCarriesASuccession(int x) {
        Point total = new Point(0, 0);
        for (int rest = x; rest != 0; rest >>= 2) total = new Point(total.x + rest, total.y + 1);
        return total.x * total.y;
    }

    // Scalar: Escapes$Point: 1
    public static int aSuccessionStartsWithNull(int x) {
        Point best = null;
        for (int rest = x; rest != 0; rest >>= 2) {
            if (best == null || (rest & 3) > best.x) best = new Point(rest & 3, rest);
        }
        return best == null ? -1 : best.y;
    }

    // = New: 0
    public static int aLoopCarriesABox(int x) {
        Integer sum = 0;
        for (int rest = x; rest != 0; rest >>= 2) sum += rest & 255;
        return sum;
    }

    // = New: 0
    public static int aSmallMatrixIsItsElements(int x) {
        int[][] matrix = new int[2][3];
        matrix[1][2] = x;
        return matrix[1][2] + matrix[0][2];
    }

    // Scalar: Escapes$Point: 2
    public static int aCycleStaysVirtual(int x) {
        Point first = new Point(x, 1), second = new Point(2, x);
        first.next = second;
        second.next = first;
        return first.next.next.next.y;
    }

    // Sunk: Escapes$Point: 1, or 0 without escape.partial
    public static int anObjectIsMadeOnlyWhereItEscapes(int x) {
        Point point = new Point(x, 1);
        if (x % 64 == 0) kept = point;
        point.y += x;
        return point.y + (kept == point ? ((Point) kept).y : 0);
    }

    static void leak(Point point, int really) { if (really != 0) kept = point; }

    // Sunk: Escapes$Point: 2
    public static boolean objectsThatAreSunkInDifferentRoundsStayApart(int x) {
        leak(SHARED, x & 1);
        int[] never = {0};
        Point first = new Point(x, 1), second = new Point(x, 2);
        Point[] holder = {first};
        if (x % 64 == 0) kept = first;
        borrow(OTHER, 5);
        leak(second, never[0]);
        int y = second.y;
        if (x % 64 == 1) kept = second;
        return holder[0] == second || y != 2;
    }

    // Sunk: Escapes$Point: 1
    public static boolean aLockedObjectEscapesWithItsLock(int x) {
        Point point = new Point(x, 1);
        boolean held = true;
        synchronized (point) {
            if (x % 64 == 0) held = Thread.holdsLock(kept = point);
            point.y++;
        }
        return held && (x % 64 != 0 || !Thread.holdsLock(kept));
    }

    // = New: 0
    // Load: 0
    public static int aBoxMergesWithTheCache(int x) {
        Integer first = x % 300, second = x % 300;
        return Math.max(first, second - 1);
    }

    // Stack: Escapes$Point: 1, or 0 without escape.stack_allocation
    public static int aBorrowedObjectLivesInTheFrame(int x) {
        Point point = new Point(x, 3);
        return borrow(point, 5) + point.x;
    }

    // Stack: Escapes$Point: 1
    // MonitorEnter: 0, or 1 without escape.lock_elision
    public static int anObjectInTheFrameIsNotLocked(int x) {
        Point point = new Point(x, 3);
        return borrow(point, 5) + point.sum();
    }

    // MonitorEnter: 1, or 2 without escape.lock_elision
    public static int aNestedLockIsElided(int x) {
        synchronized (SHARED) {
            return SHARED.sum() + x;
        }
    }

    // MonitorEnter: 1, or 2 without escape.lock_elision
    // MonitorExit: 1
    public static int adjacentLocksAreMerged(int x) { return SHARED.sum() * x + SHARED.sum(); }

    // Heap: Escapes$Point: 1
    public static int aKeptObjectDoesNot(int x) { return keep(new Point(x, 3), 5); }

    // Stack: [I: 1
    // = NewArray: 0, or 1 without escape.stack_allocation
    public static int anArrayOfVariableLengthLivesInTheFrame(int x) {
        int[] digits = new int[1 + x % 20];
        digits[x % digits.length] = x;
        return digits[0] + digits.length;
    }

    // Stack: Escapes$Point: 1
    // Store Reference: 2
    public static int anObjectInTheFrameMergesWithOneOnTheHeap(int x) {
        Point point = (x & 1) == 0 ? new Point(x, 3) : OTHER;
        point.next = SHARED;
        return borrow(point, 5) + point.next.y;
    }

    // = New: 0, or 1 without escape.stack_allocation
    public static int anAtomicLivesInTheFrame(int x) { return new java.util.concurrent.atomic.AtomicInteger(x).addAndGet(2); }

    // Heap: [I: 1
    // Stack: [I: 1
    public static int anArrayThatOutlivesItsTripDoesNot(int x) {
        int[] previous = new int[70];
        for (int rest = x; rest != 0; rest >>= 2) {
            int[] next = new int[70];
            next[rest % 70] = previous[(rest << 2) % 70] + 1;
            previous = next;
        }
        return previous[1];
    }

    // MonitorEnter: 3
    public static int eachTripOfAnUnrolledLoopLocksItsOwnObject(int x) {
        Point[] points = {SHARED, OTHER, new Point(x, 1)};
        kept = points;
        int sum = 0;
        for (int trip = 0; trip < 3; trip++) {
            synchronized (points[trip]) { sum += 100 / (x % 7 + trip - 2); }
        }
        return sum;
    }

    // Heap: Escapes$Mortal: 1
    public static int aFinalizableObjectEscapes(int x) { return new Mortal() == null ? 0 : x; }

    // Store Reference: 1
    // Store I32: 0, or 0 without escape.analysis
    public static int initialisingStoresAreFolded(int x) { return (kept = new Point(x, 1)) == null ? 0 : x; }
}
