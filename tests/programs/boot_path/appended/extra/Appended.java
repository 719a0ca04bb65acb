package extra;

public class Appended {
    @Override
    public String toString() {
        return "appended";
    }
}
