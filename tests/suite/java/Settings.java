package shop;

/** What the tests of several classes share. */
final class Settings {
    static String currency = "EUR";

    private Settings() {}

    static void requireEuros() {
        if (!currency.equals("EUR")) {
            throw new IllegalStateException("prices are in " + currency);
        }
    }
}
