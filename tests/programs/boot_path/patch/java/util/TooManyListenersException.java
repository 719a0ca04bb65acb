package java.util;

/** Stands in for the JDK's class of this name. */
public class TooManyListenersException extends Exception {
    @Override
    public String getMessage() {
        return "patched";
    }
}
