import rewind.Rewind;

/** Makes every call of the SDK, the last from a thread that has been interrupted. */
public class Tour {
    public static void main(String[] arguments) {
        Rewind.testBegin("tour");
        Rewind.always(true, "holds");
        Rewind.sometimes(true, "seen");
        Rewind.sometimes(false, "unseen");
        Rewind.point("middle");
        Rewind.always(false, "br\u00f6ken");
        Rewind.testEnd("tour", false);
        Thread.currentThread().interrupt();
        Rewind.unreachable("elsewhere");
    }
}
