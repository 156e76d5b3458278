package shop;

/** A test with no runner. */
public class PlainTest {
    public static void main(String[] arguments) {
        System.out.println("checking");
        Settings.currency = arguments[0];
        Settings.requireEuros();
    }
}
