// Each kind of unsafe bytecode is rejected, with stack maps and without, and its safe neighbour is accepted.
import java.util.function.Consumer;

public class VerifierRules {
    static final String OBJECT = "java/lang/Object";
    static final int STATIC = Assembler.STATIC, RETURN = 177;

    static Short u2(int value) {
        return Assembler.u2(value);
    }

    static void check(String label, String superclass, Consumer<Assembler> members) {
        for (int version : new int[] {49, 55}) {
            Assembler.attempt(label + " " + version, () -> {
                Assembler assembler = new Assembler(version, "Subject", superclass);
                members.accept(assembler);
                return new Assembler.Loader().define(assembler.toBytes()).getDeclaredMethods().length;
            });
        }
    }

    static void check(String label, String descriptor, Object... code) {
        check(label, OBJECT, a -> a.method(STATIC, "m", descriptor, code));
    }

    public static void main(String[] args) {
        check("sum", "(II)I", 26, 27, 96, 172);
        check("underflow", "()V", 87, RETURN);
        check("overflow", "()V", 3, 3, 3, 3, 3, 3, 3, RETURN);
        check("falls off the end", "()V", 0);
        check("int as reference", "(I)Ljava/lang/Object;", 26, 176);
        check("reference as int", "(Ljava/lang/Object;)I", 26, 172);
        check("unset local", "()I", 29, 172);
        check("local out of range", "()V", 3, 54, 6, RETURN);
        check("half of a long", "(J)I", 27, 172);
        check("long cut by a store", "(J)J", 3, 60, 30, 173);
        check("long cut by dup", "(J)V", 30, 89, RETURN);
        check("long cut by swap", "(J)V", 30, 3, 95, RETURN);
        check("long under dup_x2", "(J)V", 30, 3, 91, RETURN);
        check("wrong return", "()I", RETURN);
        check("downcast", "(Ljava/lang/Object;)Ljava/lang/String;", 42, 176);
        check("upcast", "(Ljava/lang/Integer;)Ljava/lang/Number;", 42, 176);
        check("any class as an interface", "(Ljava/lang/Object;)Ljava/lang/Runnable;", 42, 176);
        check("array covariance", "([[Ljava/lang/String;)[Ljava/lang/Object;", 42, 176);
        check("primitive array covariance", "([I)[J", 42, 176);
        check("wrong array", "([I)J", 42, 3, 47, 173);
        check("boolean array", "([Z)I", 42, 3, 51, 172);
        check("length of an object", "(Ljava/lang/String;)I", 42, 190, 172);
        check("throws a string", "(Ljava/lang/String;)V", 42, 191);
        check("jump into an instruction", "()V", 17, u2(0), 167, u2(-2));
        check("jump out of the code", "()V", 167, u2(40));
        check("branch with no stack map", "(I)V", 26, 153, u2(3), RETURN);
        check("uneven stacks", "(I)V", 26, 153, u2(4), 3, RETURN);
        check("mixed kinds on the stack", "(I)V", 26, 153, u2(7), 3, 167, u2(4), 1, 87, RETURN);
        check("unknown opcode", "()V", 0xf0, RETURN);
        check("used before construction", OBJECT, a -> a.method(STATIC, "m", "()Ljava/lang/Object;", 187, a.type(OBJECT), 176));
        check("constructed as another class", OBJECT,
            a -> a.method(STATIC, "m", "()V", 187, a.type("java/lang/String"), 183, a.member(10, OBJECT, "<init>", "()V"), RETURN));
        check("constructed twice", OBJECT, a -> {
            Short constructor = a.member(10, OBJECT, "<init>", "()V");
            a.method(STATIC, "m", "()V", 187, a.type(OBJECT), 89, 183, constructor, 183, constructor, RETURN);
        });
        check("constructor with no super call", OBJECT, a -> a.method(0, "<init>", "()V", RETURN));
        check("own field before the super call", OBJECT, a -> a.field(0, "f", "I").method(0, "<init>", "()V",
            42, 3, 181, a.member(9, "Subject", "f", "I"), 42, 183, a.member(10, OBJECT, "<init>", "()V"), RETURN));
        check("field of the wrong class", OBJECT,
            a -> a.method(STATIC, "m", "(Ljava/lang/Object;)I", 42, 180, a.member(9, "java/awt/Point", "x", "I"), 172));
        check("protected clone of another", OBJECT,
            a -> a.method(STATIC, "m", "(Ljava/lang/String;)V", 42, 182, a.member(10, OBJECT, "clone", "()Ljava/lang/Object;"), RETURN));
        check("protected clone of its own", OBJECT,
            a -> a.method(STATIC, "m", "(LSubject;)V", 42, 182, a.member(10, OBJECT, "clone", "()Ljava/lang/Object;"), RETURN));
        check("invokespecial of a stranger", OBJECT,
            a -> a.method(0, "m", "()V", 42, 183, a.member(10, "java/lang/Thread", "run", "()V"), RETURN));
        check("calls a field", OBJECT, a -> a.method(STATIC, "m", "()V", 184, a.member(9, OBJECT, "f", "I"), RETURN));
        check("catches a string", OBJECT,
            a -> a.declare(STATIC, "m", "()V", a.code(Assembler.bytes(0, RETURN, 191), new int[] {0, 1, 2, a.type("java/lang/String")})));
        check("stack map that holds", OBJECT, a -> a.declare(STATIC, "m", "(I)V",
            a.code(Assembler.bytes(26, 153, u2(3), RETURN), new int[0], a.attribute("StackMapTable", u2(1), 4))));
        check("stack map that lies", OBJECT, a -> a.declare(STATIC, "m", "(I)V",
            a.code(Assembler.bytes(26, 153, u2(3), RETURN), new int[0], a.attribute("StackMapTable", u2(1), 252, u2(4), 1))));
    }
}
