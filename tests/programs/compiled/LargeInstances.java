// flags: -Xmx16m --set layout.compact_headers=true
// Compiled code clears all of an instance that is too large to clear word by word, in memory that has been used before.
public class LargeInstances {
    static final class Large {
        long first, f1, f2, f3, f4, f5, f6, f7, f8, f9, f10, f11, f12, f13, f14, f15, f16, f17, f18, f19, f20,
            f21, f22, f23, f24, f25, f26, f27, f28, f29, f30, f31, f32, f33, f34, f35, f36, f37, f38, f39;
        long last;
    }

    static volatile Large sink;

    public static void main(String[] args) {
        long dirt = 0;
        for (int i = 0; i < 300_000; i++) {
            sink = new Large();
            Large large = sink;
            dirt |= large.first | large.f1 | large.f20 | large.last;
            large.first = large.f1 = large.f20 = large.last = -1;
        }
        System.out.println(dirt);
    }
}
