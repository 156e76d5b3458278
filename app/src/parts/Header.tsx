import type { JSX } from "preact";
import { attempt, compareWith } from "../actions";
import { commandText, count, duration, shortId } from "../format";
import { toggleTheme } from "../keys";
import { compared, dialog, run } from "../state";
import { Outcome } from "./common";

export function Header(): JSX.Element {
  const [shown, other] = [run.value, compared.value];
  return (
    <header>
      <img src="rewind.svg" alt="" width={18} height={18} />
      <h1>Rewind</h1>
      {shown && (
        <>
          <code title={shown.id}>{shortId(shown.id)}</code>
          <Outcome outcome={shown.outcome} />
          <code class="text">{commandText(shown.command)}</code>
          <span class="quiet">
            {count(shown.steps)} steps · {duration(shown.virtual_ns)}
          </span>
          {!shown.replayable && <span class="badge">trace only</span>}
        </>
      )}
      <span class="spacer" />
      {other && (
        <button title="Stop comparing" onClick={() => attempt(compareWith(null))}>
          beside <code>{shortId(other.id)}</code> <Outcome outcome={other.outcome} /> ×
        </button>
      )}
      <button onClick={() => (dialog.value = "open")}>Open</button>
      <button onClick={toggleTheme}>Theme</button>
      <button onClick={() => (dialog.value = "keys")}>Keys</button>
    </header>
  );
}
