/** An allocation that has been moved past a side effect finds the heap full, and its frame's handler still runs. */
public class Exhaustion {
    static final class Node {
        Node next;
        long a, b;
    }

    static Node head;
    static int made;

    static String fill() {
        try {
            for (;;) {
                Node node = new Node();
                made++;
                node.next = head;
                head = node;
                node.a = made;
            }
        } catch (OutOfMemoryError full) {
            head = null;
            return "caught";
        }
    }

    public static void main(String[] args) {
        for (int round = 0; round < 3; round++) System.out.println(fill());
    }
}
