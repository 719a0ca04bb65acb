import java.lang.reflect.Method;
import java.lang.reflect.Modifier;
import java.util.Arrays;
import java.util.Comparator;

/** Calls each public method of a class with 0 to 2999, and prints a checksum of what it returns or throws. */
public class Driver {
    public static void main(String[] args) throws Exception {
        Method[] methods = Class.forName(args[0]).getDeclaredMethods();
        Arrays.sort(methods, Comparator.comparing(Method::getName));
        for (Method method : methods) {
            if (!Modifier.isPublic(method.getModifiers())) continue;
            long sum = 0;
            for (int x = 0; x < 3000; x++) {
                try {
                    sum = sum * 31 + method.invoke(null, x).hashCode();
                } catch (java.lang.reflect.InvocationTargetException thrown) {
                    sum = sum * 31 + thrown.getCause().getClass().getName().hashCode();
                }
            }
            System.out.println(method.getName() + " " + sum);
        }
    }
}
