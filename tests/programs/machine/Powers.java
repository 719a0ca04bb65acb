/** The special cases of the elementary functions, some of which C defines otherwise. */
public class Powers {
    public static void main(String[] args) {
        double[] values = {0.0, -0.0, 1, -1, 2, -3, 0.25, 1 / 0.0, -1 / 0.0, 0 / 0.0};
        for (double base : values) {
            StringBuilder line = new StringBuilder().append(base).append(':');
            for (double exponent : values) line.append(' ').append((float) Math.pow(base, exponent));
            for (double result : new double[] {Math.sin(base), Math.cos(base), Math.tan(base), Math.exp(base), Math.log(base), Math.log10(base)}) {
                line.append(' ').append((float) result);
            }
            System.out.println(line);
        }
    }
}
