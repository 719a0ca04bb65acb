/** Objects in frames hold the only references to objects on the heap, through collections and a deoptimization. */
public class StackObjects {
    static final class Holder {
        int[] payload;
        long count;
        byte mark;
    }

    static Object kept;

    static long churn(Holder holder, Object[] slots, int depth) {
        kept = new byte[2000];
        holder.count += holder.payload[0] + ((int[]) slots[depth]).length;
        return depth == 0 ? holder.count : churn(holder, slots, depth - 1);
    }

    static long work(int x) {
        Holder holder = new Holder();
        Object[] slots = new Object[6];
        holder.payload = new int[] {x};
        holder.mark = (byte) x;
        for (int i = 0; i < x % 3 + 4; i++) slots[i] = new int[i + 1];
        long result = churn(holder, slots, 3);
        if (x == 19_000) {
            kept = holder;
            System.gc();
            result += (kept == holder ? 1000 : 0) + ((int[]) slots[x % 4]).length;
        }
        return result + holder.payload[0] + holder.count + holder.mark;
    }

    public static void main(String[] args) {
        long sum = 0;
        for (int x = 0; x < 20_000; x++) sum = sum * 31 + work(x);
        System.out.println(sum);
    }
}
