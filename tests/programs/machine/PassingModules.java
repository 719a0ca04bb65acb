// An export to a module ends with that module. A later one, which may get the same memory, has no access.
import java.lang.module.*;
import java.lang.reflect.InvocationTargetException;
import java.util.*;

public class PassingModules {
    static ModuleLayer.Controller layerOf(ModuleDescriptor descriptor, ClassLoader loader) {
        ModuleReference reference = new ModuleReference(descriptor, null) {
            public ModuleReader open() { throw new UnsupportedOperationException(); }
        };
        ModuleFinder finder = new ModuleFinder() {
            public Optional<ModuleReference> find(String name) { return Optional.of(reference).filter(any -> name.equals(descriptor.name())); }
            public Set<ModuleReference> findAll() { return Set.of(reference); }
        };
        Configuration configuration = ModuleLayer.boot().configuration().resolve(finder, ModuleFinder.of(), Set.of(descriptor.name()));
        return ModuleLayer.defineModules(configuration, List.of(ModuleLayer.boot()), name -> loader);
    }

    static boolean mayUse(Class<?> secret, ModuleLayer.Controller owner, boolean isInvited) throws Exception {
        Assembler.Loader guest = new Assembler.Loader() {
            protected Class<?> findClass(String name) { return secret; }
        };
        if (isInvited) owner.addExports(secret.getModule(), "inner", guest.getUnnamedModule());
        Assembler file = new Assembler(55, "Guest", "java/lang/Object");
        file.method(Assembler.PUBLIC | Assembler.STATIC, "run", "()V", 184, file.member(10, "inner/Secret", "run", "()V"), 177);
        try {
            guest.define(file.toBytes()).getMethod("run").invoke(null);
            return true;
        } catch (InvocationTargetException refusal) {
            if (refusal.getCause() instanceof IllegalAccessError) return false;
            throw refusal;
        }
    }

    public static void main(String[] args) throws Exception {
        Assembler.Loader loader = new Assembler.Loader();
        ModuleLayer.Controller owner = layerOf(ModuleDescriptor.newModule("owner").packages(Set.of("inner")).build(), loader);
        Class<?> secret = loader.define(new Assembler(55, "inner/Secret", "java/lang/Object").method(Assembler.PUBLIC | Assembler.STATIC, "run", "()V", 177).toBytes());
        int[] admitted = new int[2];
        for (int round = 0; round < 40; round++) {
            for (int guest = 0; guest < 50; guest++) admitted[round / 20] += mayUse(secret, owner, round < 20) ? 1 : 0;
            System.gc();
        }
        System.out.println(admitted[0] + " invited guests had access, and " + admitted[1] + " others");
    }
}
