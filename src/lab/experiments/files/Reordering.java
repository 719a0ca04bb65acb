import java.util.concurrent.atomic.AtomicInteger;

/** Two threads race through the same cells, each setting one field and reading the other. The argument picks the fields. */
public final class Reordering {
    private static final int BATCHES = 20_000, CELLS = 100;

    static final class Cell {
        int x, y;
        volatile int volatileX, volatileY;
        int sawX, sawY;
    }

    static final AtomicInteger arrivals = new AtomicInteger();
    static volatile Cell[] cells;

    /** Spins, so that both threads go on at nearly the same moment. */
    static void meet(int meeting) {
        arrivals.incrementAndGet();
        for (int spins = 0; arrivals.get() < 2 * meeting; spins++) {
            if (spins > 1000) {
                Thread.yield();
            }
        }
    }

    static void race(Cell[] cells, boolean isFirst, boolean isVolatile) {
        for (Cell cell : cells) {
            if (isFirst && isVolatile) {
                cell.volatileX = 1;
                cell.sawY = cell.volatileY;
            } else if (isVolatile) {
                cell.volatileY = 1;
                cell.sawX = cell.volatileX;
            } else if (isFirst) {
                cell.x = 1;
                cell.sawY = cell.y;
            } else {
                cell.y = 1;
                cell.sawX = cell.x;
            }
        }
    }

    public static void main(String[] args) {
        boolean isVolatile = args[0].equals("volatile");
        new Thread(() -> {
            for (int batch = 0; batch < BATCHES; batch++) {
                meet(2 * batch + 1);
                race(cells, false, isVolatile);
                meet(2 * batch + 2);
            }
        }).start();
        int reordered = 0;
        for (int batch = 0; batch < BATCHES; batch++) {
            Cell[] fresh = new Cell[CELLS];
            java.util.Arrays.setAll(fresh, i -> new Cell());
            cells = fresh;
            meet(2 * batch + 1);
            race(fresh, true, isVolatile);
            meet(2 * batch + 2);
            for (Cell cell : fresh) {
                reordered += cell.sawX + cell.sawY == 0 ? 1 : 0;
            }
        }
        System.out.println("rounds=" + BATCHES * CELLS + " reordered=" + reordered);
    }
}
