// A class file that is cut short, or that breaks a rule of the format or of the hierarchy, gets the specified error.
import java.util.Arrays;
import java.util.TreeSet;
import java.util.function.Consumer;

public class MalformedClasses {
    static final String OBJECT = "java/lang/Object";

    static void define(String label, byte[] bytes) {
        Assembler.attempt(label, () -> new Assembler.Loader().define(bytes).getName());
    }

    static void define(String label, Consumer<Assembler> change) {
        Assembler assembler = new Assembler(55, "Subject", OBJECT);
        change.accept(assembler);
        define(label, assembler.toBytes());
    }

    public static void main(String[] args) {
        byte[] whole = new Assembler(55, "Subject", OBJECT).constructor(OBJECT).field(0, "f", "I").toBytes();
        define("whole", whole);
        TreeSet<String> errors = new TreeSet<>();
        for (int length = 0; length < whole.length; length++) {
            try {
                errors.add(new Assembler.Loader().define(Arrays.copyOf(whole, length)).getName());
            } catch (LinkageError error) {
                errors.add(error.getClass().getSimpleName());
            }
        }
        System.out.println("cut short: " + errors);
        define("extra byte", Arrays.copyOf(whole, whole.length + 1));
        define("wrong magic", Assembler.bytes(0, Arrays.copyOfRange(whole, 1, whole.length)));
        define("future version", new Assembler(99, "Subject", OBJECT).toBytes());
        define("unknown constant", a -> a.constant(2, 0, 0));
        define("string of a class", a -> a.constant(8, a.type(OBJECT)));
        define("bad text", a -> a.constant(1, Assembler.u2(1), 0xf8));
        define("dotted class name", a -> a.type("a.b"));
        define("bad field type", a -> a.field(0, "f", "V"));
        define("bad field name", a -> a.field(0, "a/b", "I"));
        define("duplicate field", a -> a.field(0, "f", "I").field(0, "f", "I"));
        define("public and private", a -> a.field(Assembler.PUBLIC | Assembler.PRIVATE, "f", "I"));
        define("bad descriptor", a -> a.method(0, "m", "(V)V", 177));
        define("no code", a -> a.declare(0, "m", "()V"));
        define("abstract with code", a -> a.method(Assembler.ABSTRACT, "m", "()V", 177));
        define("static constructor", a -> a.method(Assembler.STATIC, "<init>", "()V", 177));
        define("too few locals", a -> a.method(0, "m", "(JJJ)V", 177));
        define("handler outside the code", a -> a.declare(0, "m", "()V", a.code(Assembler.bytes(177), new int[] {0, 1, 9, 0})));
        define("final and abstract", a -> a.flags = Assembler.FINAL | Assembler.ABSTRACT);
        define("implements a class", a -> a.implement("java/lang/Thread"));
        define("implements a sealed interface", a -> a.implement("java/lang/constant/ConstantDesc"));
        define("overrides a final method", a -> a.method(Assembler.PUBLIC, "notify", "()V", 177));
        define("extends an interface", new Assembler(55, "Subject", "java/lang/Runnable").toBytes());
        define("extends a final class", new Assembler(55, "Subject", "java/lang/String").toBytes());
        define("extends a missing class", new Assembler(55, "Subject", "Missing").toBytes());
        define("extends a hidden package's class", new Assembler(55, "Subject", "jdk/internal/misc/VM").toBytes());
    }
}
