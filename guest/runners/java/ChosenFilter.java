package rewindagent;

import java.util.Set;

/** A Filter of JUnit 4, once {@link Reflect#link} has replaced the stand-ins. */
public final class ChosenFilter extends FilterStandIn {
    private final Set<?> chosen;

    public ChosenFilter(Set<?> chosen) {
        this.chosen = chosen;
    }

    public boolean shouldRun(DescriptionStandIn description) {
        return chosen.contains(description);
    }

    public String describe() {
        return "the tests that Rewind has chosen";
    }
}

abstract class FilterStandIn {}

final class DescriptionStandIn {}
