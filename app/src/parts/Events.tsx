// The event at the playhead, between its neighbours.
import type { JSX } from "preact";
import { useQuickAnswer } from "../answers";
import { plain } from "../format";
import { filter, step } from "../state";
import type { Near, Run } from "../types";
import { Box, EventRow, List } from "./common";

const AROUND = 4;

export function Events({ run }: { run: Run }): JSX.Element {
  const request = {
    op: "near",
    run: run.id,
    step: step.value,
    before: AROUND + 1,
    after: AROUND,
    ...filter.value,
  };
  const { value, stale } = useQuickAnswer<Near>(request);
  const here = value?.before.filter((event) => event.step === step.value) ?? [];
  const text = here.map(
    (event) => `${event.tid ? `thread ${event.tid}` : "kernel"}: ${plain(event.description)}`,
  );
  return (
    <Box title="Events">
      <List class="mono events" stale={stale}>
        {[...(value?.before.toReversed() ?? []), ...(value?.after ?? [])].map((event) => (
          <EventRow event={event} />
        ))}
      </List>
      <output class="mono">{text.join("\n") || (stale ? "" : "No event at this step.")}</output>
    </Box>
  );
}
