/** The classic puzzle. */
public final class Frames {
    static int increment() {
        int i = 5;
        i = i++;
        return i;
    }

    public static void main(String[] args) {
        System.out.println("i=" + increment());
    }
}
