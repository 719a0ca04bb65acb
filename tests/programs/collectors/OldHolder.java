/** Stores young objects in an old one, where only a write barrier can tell a nursery collection of them. */
public class OldHolder {
    int[] latest;

    void store(int[] value) {
        latest = value;
    }

    public static void main(String[] args) {
        OldHolder holder = new OldHolder();
        System.gc();
        for (int i = 0; i < 200_000; i++) {
            int[] value = new int[20];
            value[0] = i;
            holder.store(value);
        }
        System.out.println(holder.latest[0]);
    }
}
