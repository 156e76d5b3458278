// What is shown while no run is open.
import type { JSX } from "preact";
import { attempt, openRun } from "../actions";
import { explain, command, start } from "../link";
import { Runs } from "../panels/Runs";
import { dialog, notice } from "../state";

/** A lost update that needs nothing but a shell. */
const EXAMPLE = `cd /tmp; echo 0 >balance
deposit() { read old <balance; echo "$1 reads $old"; echo $((old + 10)) >new.$1; mv new.$1 balance; }
deposit alice & sleep 0.01; deposit bob; wait
read total <balance; echo "the balance is $total"; [ $total = 20 ]`;

async function recordExample(): Promise<void> {
  const decoder = new TextDecoder();
  let text = "";
  const request = command(
    "check",
    "--json",
    "--cwd",
    "/",
    "--memory",
    "256M",
    "--",
    "sh",
    "-c",
    EXAMPLE,
  );
  const ending = await start(request, (bytes) => (text += decoder.decode(bytes, { stream: true })))
    .ended;
  if (ending.status !== 1) throw new Error(explain(ending));
  const { passing, failing } = JSON.parse(text) as { passing: string; failing: string };
  await openRun(failing, null, passing);
  dialog.value = "tour";
}

export function Welcome(): JSX.Element {
  return (
    <div class="welcome">
      <h2>Scrub a run back to the step that broke it</h2>
      <p>Record one in your project's folder, and open it:</p>
      <pre>{"rewind check -- make test\nrewind open last"}</pre>
      <div class="buttons">
        <button
          class="primary"
          disabled={notice.value?.failed === false}
          onClick={() => attempt(recordExample(), "Searching a shell script for its race…")}
        >
          Try an example
        </button>
        <button onClick={() => (dialog.value = "open")}>Open a .rwd file</button>
      </div>
      <Runs />
    </div>
  );
}
