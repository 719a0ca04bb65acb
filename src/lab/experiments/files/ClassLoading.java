import java.io.IOException;
import java.io.InputStream;

/** Uses a few classes in different ways, and asks a loader of its own for classes that its ancestors have. */
public final class ClassLoading {
    interface Shape {}

    static class Parent {
        static Object made = new Object();
    }

    static class Child extends Parent implements Shape {}

    static class OnlyInAnArray {}

    public static class Plugin {}

    /** Defines Plugin itself, and leaves the rest to its parent. */
    static class Plugins extends ClassLoader {
        Plugins() {
            super("plugins", ClassLoading.class.getClassLoader());
        }

        @Override
        protected Class<?> loadClass(String name, boolean resolve) throws ClassNotFoundException {
            if (!name.endsWith("$Plugin")) {
                return super.loadClass(name, resolve);
            }
            try (InputStream file = getResourceAsStream(name + ".class")) {
                byte[] bytes = file.readAllBytes();
                return defineClass(name, bytes, 0, bytes.length);
            } catch (IOException error) {
                throw new ClassNotFoundException(name, error);
            }
        }
    }

    public static void main(String[] args) throws Exception {
        Object array = new OnlyInAnArray[1];
        Object child = new Child();
        ClassLoader plugins = new Plugins();
        for (String name : new String[] {"ClassLoading$Plugin", "ClassLoading$Child", "java.sql.Date", "java.lang.String"}) {
            ClassLoader owner = Class.forName(name, true, plugins).getClassLoader();
            StringBuilder path = new StringBuilder();
            for (ClassLoader asked = plugins; asked != owner; asked = asked.getParent()) {
                path.append(asked.getName()).append(" -> ");
            }
            System.out.println(name + "\t" + path + (owner == null ? "boot" : owner.getName()));
        }
    }
}
