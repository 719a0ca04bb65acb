// Hot loops read scoped values while bindings come and go, in a platform thread and in a virtual one.
public class ScopedValues {
    static final ScopedValue<Integer> OUTER = ScopedValue.newInstance(), INNER = ScopedValue.newInstance();

    static int read() {
        return OUTER.get() + INNER.orElse(-1);
    }

    static void sum() {
        long total = 0;
        for (int i = 0; i < 200_000; i++) {
            total += read() + ScopedValue.where(INNER, i).where(OUTER, 1).call(ScopedValues::read) + read();
        }
        System.out.println(total + " " + INNER.isBound());
    }

    public static void main(String[] args) throws Exception {
        ScopedValue.where(OUTER, 3).run(ScopedValues::sum);
        Thread.startVirtualThread(() -> ScopedValue.where(OUTER, 5).run(ScopedValues::sum)).join();
    }
}
