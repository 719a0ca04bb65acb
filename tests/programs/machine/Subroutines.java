// Old class files call subroutines with jsr: nested, left by an exception or a branch, and around live references.
import java.lang.reflect.Method;

public class Subroutines {
    static final int JSR = 168, RET = 169, GOTO = 167, IINC = 132, IRETURN = 172;

    public static int churn(int value) {
        if (value % 5000 == 0) System.gc();
        return value;
    }

    static Short u2(int value) {
        return Assembler.u2(value);
    }

    public static void main(String[] args) throws Exception {
        Assembler old = new Assembler(46, "Old", "java/lang/Object");
        int flags = Assembler.PUBLIC | Assembler.STATIC;
        // Calls one subroutine twice, which calls another.
        old.method(flags, "nested", "(I)I",
            JSR, u2(8), JSR, u2(5), 26, IRETURN,
            76, IINC, 0, 1, JSR, u2(5), RET, 1,
            77, 26, 5, 104, 59, RET, 2);
        // try { return 100 / n; } finally { n += 7; }, where the handler returns n.
        old.declare(flags, "guarded", "(I)I", old.code(Assembler.bytes(
            16, 100, 26, 108, 60, JSR, u2(11), 27, IRETURN,
            87, JSR, u2(5), 26, IRETURN,
            77, IINC, 0, 7, RET, 2), new int[] {0, 5, 10, 0}));
        // Local 1 holds an array at one call and an int at the other, and the subroutine collects.
        old.method(flags, "polymorphic", "(I)I",
            26, 16, 7, 126, 188, 10, 76, JSR, u2(11), 43, 190, 60, JSR, u2(5), 27, IRETURN,
            77, 26, 184, old.member(10, "Subroutines", "churn", "(I)I"), 87, RET, 2);
        // The subroutine jumps back to the start of the loop instead of returning, until n is a multiple of 4.
        old.method(flags, "continued", "(I)I",
            IINC, 0, 1, JSR, u2(5), 26, IRETURN,
            76, 26, 6, 126, 154, u2(-12), RET, 1);
        Class<?> loaded = new Assembler.Loader().define(old.toBytes());
        for (String name : new String[] {"nested", "guarded", "polymorphic", "continued"}) {
            Method method = loaded.getMethod(name, int.class);
            long sum = 0;
            for (int i = 0; i < 20_000; i++) sum = sum * 3 + (int) method.invoke(null, i);
            System.out.println(name + " " + sum);
        }
    }
}
