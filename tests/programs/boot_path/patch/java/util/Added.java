package java.util;

public class Added {
    @Override
    public String toString() {
        return "added";
    }
}
