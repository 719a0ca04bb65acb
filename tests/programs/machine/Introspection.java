// StackWalker, hidden classes, annotations, parameters and generic signatures, as frameworks use them.
import java.lang.annotation.*;
import java.lang.invoke.*;
import java.lang.ref.WeakReference;
import java.util.*;
import java.util.function.Supplier;
import java.util.stream.Collectors;

public class Introspection {
    @Retention(RetentionPolicy.RUNTIME)
    @Target({ElementType.TYPE, ElementType.METHOD, ElementType.PARAMETER, ElementType.TYPE_USE, ElementType.RECORD_COMPONENT})
    @interface Tag {
        String name() default "\0é😀";
        long[] numbers() default {1L << 40};
        Class<?> type() default void.class;
        double ratio() default 0.5;
    }

    @Tag(name = "outer", type = int[].class)
    record Pair<T extends Comparable<T>>(@Tag(numbers = {}) T first, List<@Tag(ratio = 2) String> second) {}

    public static class Template implements Supplier<String> {
        static final byte[] BALLAST = new byte[1 << 20];

        public String get() {
            return getClass().isHidden() + " " + getClass().getNestHost().getSimpleName().equals("Introspection") + " " + BALLAST.length;
        }
    }

    static List<String> descend(int depth) {
        if (depth > 0) return descend(depth - 1);
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).walk(frames -> frames.map(f -> f.getMethodName() + f.getDescriptor() + ":" + f.getLineNumber()).collect(Collectors.toList()));
    }

    public static Class<?> caller() {
        return StackWalker.getInstance(StackWalker.Option.RETAIN_CLASS_REFERENCE).getCallerClass();
    }

    static WeakReference<Class<?>> useHiddenClass(byte[] bytes) throws Throwable {
        Class<?> hidden = MethodHandles.lookup().defineHiddenClass(bytes, true, MethodHandles.Lookup.ClassOption.NESTMATE).lookupClass();
        Supplier<?> supplier = (Supplier<?>) hidden.getConstructor().newInstance();
        System.out.println(supplier.get() + " " + hidden.arrayType().getName().replaceAll("0x[0-9a-f]+", "N"));
        return new WeakReference<>(hidden);
    }

    public static void main(String[] args) throws Throwable {
        List<String> frames = descend(100);
        System.out.println(frames.size() + " " + new LinkedHashSet<>(frames));
        System.out.println(caller() + " " + Introspection.class.getMethod("caller").invoke(null));

        Tag tag = Pair.class.getAnnotation(Tag.class);
        System.out.println(tag.name() + " " + tag.type() + " " + Arrays.toString(tag.numbers()) + " " + tag.ratio());
        for (var component : Pair.class.getRecordComponents()) {
            Tag own = component.getAnnotation(Tag.class);
            System.out.println(component.getGenericType() + " " + (own == null ? null : own.name().codePoints().boxed().toList()));
        }
        var listType = (java.lang.reflect.AnnotatedParameterizedType) Pair.class.getDeclaredField("second").getAnnotatedType();
        System.out.println(listType.getAnnotatedActualTypeArguments()[0].getAnnotation(Tag.class).ratio());
        System.out.println(Arrays.toString(Pair.class.getDeclaredConstructors()[0].getParameters()));
        Class<?> anonymous = new Object() {}.getClass();
        System.out.println(anonymous.getEnclosingMethod().getName() + " " + anonymous.isAnonymousClass() + " " + Pair[][].class.getModifiers());

        java.lang.reflect.Proxy.newProxyInstance(null, new Class<?>[] {Runnable.class}, (proxy, method, arguments) -> null);
        System.out.println(Arrays.stream(Package.getPackages()).map(Package::getName).anyMatch("java.lang.invoke"::equals));
        byte[] bytes = Introspection.class.getResourceAsStream("Introspection$Template.class").readAllBytes();
        WeakReference<Class<?>> hidden = useHiddenClass(bytes);
        for (int tries = 0; tries < 100 && !hidden.refersTo(null); tries++) {
            System.gc();
            Thread.sleep(10);
        }
        System.out.println("unloaded " + hidden.refersTo(null));
    }
}
