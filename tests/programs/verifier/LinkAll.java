// Links every class of the JDK's boot layer, or with arguments every class of those jars, and names those that are rejected.
import java.net.*;
import java.nio.file.*;
import java.util.*;

public class LinkAll {
    static int linked;

    static void linkAll(Path root, ClassLoader loader) throws Exception {
        try (var files = Files.walk(root)) {
            for (Path file : (Iterable<Path>) files::iterator) {
                String name = root.relativize(file).toString();
                if (!name.endsWith(".class") || name.endsWith("module-info.class") || name.startsWith("META-INF")) continue;
                try {
                    Class.forName(name.substring(0, name.length() - 6).replace('/', '.'), false, loader).getConstructors();
                    linked++;
                } catch (NoClassDefFoundError needsAnotherLibrary) {
                    // Not the verifier's doing.
                } catch (LinkageError error) {
                    System.out.println(name + ": " + error);
                }
            }
        }
    }

    public static void main(String[] jars) throws Exception {
        List<URL> urls = new ArrayList<>();
        for (String jar : jars) urls.add(Path.of(jar).toUri().toURL());
        ClassLoader loader = new URLClassLoader(urls.toArray(URL[]::new));
        for (String jar : jars) linkAll(FileSystems.newFileSystem(Path.of(jar)).getPath("/"), loader);
        for (Module module : jars.length == 0 ? ModuleLayer.boot().modules() : Set.<Module>of()) {
            linkAll(FileSystems.getFileSystem(URI.create("jrt:/")).getPath("/modules", module.getName()), module.getClassLoader());
        }
        System.out.println(linked);
    }
}
