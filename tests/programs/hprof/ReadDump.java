// Opens a heap dump of Subject with VisualVM's reader.
import java.io.File;
import org.graalvm.visualvm.lib.jfluid.heap.*;

public class ReadDump {
    public static void main(String[] args) throws Exception {
        Heap heap = HeapFactory.createHeap(new File(args[0]));
        JavaClass marker = heap.getJavaClassByName("Subject$Marker");
        long sum = 0;
        for (Object instance : marker.getInstances()) sum += (Long) ((Instance) instance).getValueOfField("number");
        ObjectArrayInstance markers = (ObjectArrayInstance) heap.getJavaClassByName("Subject").getValueOfStaticField("MARKERS");
        Instance first = (Instance) markers.getValues().get(0);
        var squares = (PrimitiveArrayInstance) heap.getJavaClassByName("Subject").getValueOfStaticField("SQUARES");
        boolean seesMain = false;
        for (Object root : heap.getGCRoots()) {
            if (root instanceof ThreadObjectGCRoot thread) {
                for (StackTraceElement frame : thread.getStackTrace()) seesMain |= frame.getMethodName().equals("main");
            }
        }
        System.out.println(marker.getInstancesCount() + " " + sum + " " + markers.getLength() + " "
            + ((Instance) first.getValueOfField("label")).getJavaClass().getName() + " " + (first.getNearestGCRootPointer() != null) + " " + seesMain
            + " " + squares.getValues().get(squares.getLength() - 1));
    }
}
