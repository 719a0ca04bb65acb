// Says where the classes of the folders beside this one have come from.
public class Origins {
    public static void main(String[] args) throws Exception {
        for (String name : new String[] {"extra.Appended", "java.util.Added"}) {
            try {
                Class<?> found = Class.forName(name);
                System.out.println(name + ": loader " + found.getClassLoader() + ", module " + found.getModule().getName()
                    + ", " + found.getPackage() + ", " + found.getConstructor().newInstance());
            } catch (ClassNotFoundException missing) {
                System.out.println(name + ": missing");
            }
        }
        System.out.println("resource: " + (ClassLoader.getPlatformClassLoader().getResource("extra/Appended.class") != null));
        System.out.println("replaced: " + "patched".equals(new java.util.TooManyListenersException().getMessage()));
    }
}
