import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;

/** Writes class files by hand, for the programs that need what javac never produces. */
final class Assembler {
    static final int PUBLIC = 1, PRIVATE = 2, PROTECTED = 4, STATIC = 8, FINAL = 0x10, INTERFACE = 0x200, ABSTRACT = 0x400;

    /** Defines whatever it is given, and leaves all other classes to the application's loader. */
    static class Loader extends ClassLoader {
        Class<?> define(byte[] bytes) {
            return defineClass(null, bytes, 0, bytes.length);
        }
    }

    private final ByteArrayOutputStream pool = new ByteArrayOutputStream();
    private final List<byte[]> fields = new ArrayList<>(), methods = new ArrayList<>(), interfaces = new ArrayList<>();
    private final int version, self, parent;
    private int constants = 1;
    int flags = PUBLIC;

    Assembler(int version, String name, String superclass) {
        this.version = version;
        self = type(name);
        parent = type(superclass);
    }

    /** An Integer is one byte, a Short two, and a byte[] itself. */
    static byte[] bytes(Object... parts) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        for (Object part : parts) {
            if (part instanceof byte[] array) out.writeBytes(array);
            else if (part instanceof Short number) out.writeBytes(new byte[] {(byte) (number >> 8), number.byteValue()});
            else out.write((Integer) part);
        }
        return out.toByteArray();
    }

    static Short u2(int value) {
        return (short) value;
    }

    private static byte[] list(List<byte[]> items) {
        return bytes(u2(items.size()), bytes(items.toArray()));
    }

    Short constant(Object... parts) {
        pool.writeBytes(bytes(parts));
        return u2(constants++);
    }

    Short text(String text) {
        return constant(1, u2(text.length()), text.getBytes());
    }

    Short type(String name) {
        return constant(7, text(name));
    }

    /** The tag is 9 for a field, 10 for a method and 11 for an interface's method. */
    Short member(int tag, String owner, String name, String descriptor) {
        return constant(tag, type(owner), constant(12, text(name), text(descriptor)));
    }

    byte[] attribute(String name, Object... body) {
        return bytes(text(name), u2(0), u2(bytes(body).length), bytes(body));
    }

    Assembler implement(String name) {
        interfaces.add(bytes(type(name)));
        return this;
    }

    Assembler field(int access, String name, String descriptor) {
        fields.add(bytes(u2(access), text(name), text(descriptor), u2(0)));
        return this;
    }

    Assembler declare(int access, String name, String descriptor, byte[]... attributes) {
        methods.add(bytes(u2(access), text(name), text(descriptor), list(List.of(attributes))));
        return this;
    }

    /** With six stack slots and six locals. The handlers are rows of start, end, handler and class. */
    byte[] code(byte[] code, int[] handlers, byte[]... attributes) {
        ByteArrayOutputStream table = new ByteArrayOutputStream();
        for (int value : handlers) table.writeBytes(bytes(u2(value)));
        return attribute("Code", u2(6), u2(6), u2(0), u2(code.length), code, u2(handlers.length / 4), table.toByteArray(), list(List.of(attributes)));
    }

    Assembler method(int access, String name, String descriptor, Object... code) {
        return declare(access, name, descriptor, code(bytes(code), new int[0]));
    }

    Assembler constructor(String superclass) {
        return method(PUBLIC, "<init>", "()V", 42, 183, member(10, superclass, "<init>", "()V"), 177);
    }

    byte[] toBytes() {
        return bytes(0xca, 0xfe, 0xba, 0xbe, u2(0), u2(version), u2(constants), pool.toByteArray(), u2(flags), u2(self), u2(parent),
            list(interfaces), list(fields), list(methods), u2(0));
    }

    interface Action {
        Object run() throws Throwable;
    }

    /** Prints the result, or the class of what was thrown. */
    static void attempt(String label, Action action) {
        try {
            System.out.println(label + ": " + action.run());
        } catch (Throwable thrown) {
            Throwable cause = thrown instanceof java.lang.reflect.InvocationTargetException ? thrown.getCause() : thrown;
            System.out.println(label + ": " + cause.getClass().getSimpleName());
        }
    }
}
