import java.lang.management.ManagementFactory;
import java.util.function.Supplier;

/** Measures a few objects, and then builds and walks a tree of four million nodes. */
public final class CompressedOops {
    record Node(Node left, Node right) {}

    static Object kept;

    static Node build(int depth) {
        return depth == 0 ? null : new Node(build(depth - 1), build(depth - 1));
    }

    static long sum(Node node) {
        return node == null ? 0 : 1 + sum(node.left) + sum(node.right);
    }

    static long size(Supplier<Object> maker) {
        var thread = (com.sun.management.ThreadMXBean) ManagementFactory.getThreadMXBean();
        kept = maker.get();
        thread.getCurrentThreadAllocatedBytes();
        long before = thread.getCurrentThreadAllocatedBytes();
        kept = maker.get();
        return thread.getCurrentThreadAllocatedBytes() - before;
    }

    public static void main(String[] args) {
        System.out.println("object=" + size(Object::new) + " node=" + size(() -> build(1)) + " array=" + size(() -> new Object[10]));
        long total = 0;
        for (int round = 0; round < 4; round++) {
            long start = System.nanoTime();
            kept = null;
            kept = build(22);
            total += sum((Node) kept);
            System.out.println("ms=" + (System.nanoTime() - start) / 1e6);
        }
        System.gc();
        System.out.println("live=" + (Runtime.getRuntime().totalMemory() - Runtime.getRuntime().freeMemory()) + " total=" + total);
    }
}
