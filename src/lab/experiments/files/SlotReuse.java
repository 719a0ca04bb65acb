import java.util.function.IntPredicate;

/** Asks whether a large array survives a collection, in four methods that are done with it. */
public final class SlotReuse {
    private static final int LARGE = 64 << 20;

    /** Small sizes only warm the methods up. */
    static boolean survives(int size) {
        if (size < LARGE) {
            return false;
        }
        System.gc();
        return Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory() >= LARGE;
    }

    static boolean inScope(int size) {
        byte[] array = new byte[size];
        return check.test(size);
    }

    static boolean outOfScope(int size) {
        {
            byte[] array = new byte[size];
        }
        return check.test(size);
    }

    static boolean reused(int size) {
        {
            byte[] array = new byte[size];
        }
        int successor = 0;
        return check.test(size);
    }

    static boolean nulled(int size) {
        byte[] array = new byte[size];
        array = null;
        return check.test(size);
    }

    static IntPredicate check = SlotReuse::survives;

    static void show(String situation, IntPredicate method) {
        // The rare large call has to be part of the profile, or it would send compiled code back to the interpreter.
        for (int i = 0; i < 20_000; i++) {
            method.test(i == 0 ? LARGE : 1);
        }
        System.out.println(situation + "\t" + (method.test(LARGE) ? "kept" : "collected"));
    }

    public static void main(String[] args) {
        show("the variable is in scope", SlotReuse::inScope);
        show("its block has ended", SlotReuse::outOfScope);
        show("another variable has its slot", SlotReuse::reused);
        show("it was set to null", SlotReuse::nulled);
    }
}
