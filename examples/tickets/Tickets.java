/** Gives out numbers, each of them once. */
final class Tickets {
    private int issued;

    int take() {
        int number = issued + 1;
        issued = number;
        return number;
    }

    int issued() {
        return issued;
    }
}
