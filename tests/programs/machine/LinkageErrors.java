// Resolution is lazy, and fails with the specified error: access, kinds of member, dispatch and loader constraints.
import java.util.function.Function;

public class LinkageErrors {
    static final String OBJECT = "java/lang/Object", SELF = "LinkageErrors";
    static final int PUBLIC = Assembler.PUBLIC, STATIC = Assembler.STATIC, ABSTRACT = Assembler.ABSTRACT;

    private static int secret;
    static int neighbourly;
    public static final Object CONSTANT = new Object();
    public int open;

    static class Neighbour {}

    /** Runs code that ends by falling into a return, after defining the other classes. */
    static void run(String label, Function<Assembler, byte[]> code, Assembler... others) {
        Assembler.attempt(label, () -> {
            Assembler.Loader loader = new Assembler.Loader();
            for (Assembler other : others) loader.define(other.toBytes());
            Assembler user = new Assembler(55, "User", OBJECT);
            user.method(PUBLIC | STATIC, "run", "()V", code.apply(user), 177);
            java.lang.reflect.Method run = loader.define(user.toBytes()).getMethod("run");
            return run.invoke(null);
        });
    }

    static byte[] bytes(Object... parts) {
        return Assembler.bytes(parts);
    }

    static Assembler face(String name, boolean withDefault) {
        Assembler face = new Assembler(55, name, OBJECT);
        face.flags = PUBLIC | ABSTRACT | Assembler.INTERFACE;
        return withDefault ? face.method(PUBLIC, "m", "()V", 177) : face.declare(PUBLIC | ABSTRACT, "m", "()V");
    }

    static Assembler concrete() {
        return new Assembler(55, "Concrete", OBJECT).constructor(OBJECT);
    }

    static byte[] callThroughFace(Assembler a) {
        return bytes(187, a.type("Concrete"), 89, 183, a.member(10, "Concrete", "<init>", "()V"), 185, a.member(11, "Face", "m", "()V"), 1, 0);
    }

    public static class Shared {}

    public static void take(Shared shared) {}

    public static void main(String[] args) {
        run("missing class", a -> bytes(187, a.type("Missing")));
        run("missing class in a test of null", a -> bytes(1, 193, a.type("Missing")));
        run("missing field", a -> bytes(178, a.member(9, SELF, "missing", "I")));
        run("missing method", a -> bytes(184, a.member(10, SELF, "missing", "()V")));
        run("private field", a -> bytes(178, a.member(9, SELF, "secret", "I")));
        run("package of another loader", a -> bytes(178, a.member(9, SELF, "neighbourly", "I")));
        run("class of another loader", a -> bytes(187, a.type(SELF + "$Neighbour")));
        run("package that is not exported", a -> bytes(184, a.member(10, "jdk/internal/misc/VM", "isBooted", "()Z")));
        run("final field", a -> bytes(1, 179, a.member(9, SELF, "CONSTANT", "Ljava/lang/Object;")));
        run("instance field as static", a -> bytes(178, a.member(9, SELF, "open", "I")));
        run("instance method as static", a -> bytes(184, a.member(10, OBJECT, "hashCode", "()I")));
        run("interface as class", a -> bytes(1, 182, a.member(10, "java/lang/Runnable", "run", "()V")));
        run("abstract class", a -> bytes(187, a.type("java/lang/Number")));
        run("default method", LinkageErrors::callThroughFace, face("Face", true), concrete().implement("Face"));
        run("no implementation", LinkageErrors::callThroughFace, face("Face", false), concrete().implement("Face"));
        run("not an implementor", LinkageErrors::callThroughFace, face("Face", true), concrete());
        run("implementation that is not public", LinkageErrors::callThroughFace, face("Face", false),
            concrete().implement("Face").method(0, "m", "()V", 177));
        run("two defaults", LinkageErrors::callThroughFace, face("Face", true), face("Other", true),
            concrete().implement("Face").implement("Other"));
        Function<Assembler, byte[]> share = a -> bytes(1, 184, a.member(10, SELF, "take", "(LLinkageErrors$Shared;)V"));
        System.out.println(Shared.class.getName());
        run("loaders that agree", share);
        run("loaders that disagree", share, new Assembler(55, SELF + "$Shared", OBJECT));
        run("defined twice", a -> bytes(), concrete(), concrete());
    }
}
