// flags: -Xmx128m
// A comb whose teeth all wait on the mark stack at once, whichever field a collector takes first, survives.
public class WideGraph {
    static final class Node {
        final Node first, spine, last;

        Node(Node first, Node spine, Node last) {
            this.first = first;
            this.spine = spine;
            this.last = last;
        }
    }

    public static void main(String[] args) {
        Node comb = null, shared = new Node(null, null, null);
        for (int i = 0; i < 500_000; i++) comb = new Node(new Node(shared, null, null), comb, new Node(null, null, shared));
        System.gc();
        int teeth = 0;
        for (Node node = comb; node != null; node = node.spine) {
            teeth += (node.first.first == shared ? 1 : 0) + (node.last.last == shared ? 1 : 0);
        }
        System.out.println(teeth);
    }
}
