import { Fragment, type JSX } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { attempt, importRun, show } from "../actions";
import { BINDINGS } from "../keys";
import { dialog, run, type Panel } from "../state";

const TOUR: [Panel, string, string][] = [
  [
    "threads",
    "The timeline",
    "A run is a row of steps. Drag the playhead, or use the arrow keys. The log, the processes and the files follow it.",
  ],
  [
    "threads",
    "Threads",
    "Each row is a thread. Where one is amber, Rewind held it back, as a busy machine might have.",
  ],
  [
    "compare",
    "Compare",
    "This is where the run diverges from the one that passed. Press x to swap them at the same moment.",
  ],
  [
    "source",
    "Source",
    "In a program built with -g you get the line and its variables. Click one to jump to its last write.",
  ],
  [
    "explore",
    "Try another way",
    "Fork from any step, or check it under many schedules. For your own tests: rewind check -- make test",
  ],
];

const close = (): null => (dialog.value = null);

function Keys(): JSX.Element {
  return (
    <>
      <h2>Keys</h2>
      <dl>
        {BINDINGS.map(({ keys, does }) => (
          <Fragment key={does}>
            <dt>
              {keys.map((key) => (
                <kbd>{key.replace("Arrow", "")}</kbd>
              ))}
            </dt>
            <dd>{does}</dd>
          </Fragment>
        ))}
      </dl>
      <p class="quiet">
        Tab reaches each list, and Up and Down its rows. Esc leaves a field, and F6 a terminal.
      </p>
      <div class="buttons">
        {run.value && <button onClick={() => (dialog.value = "tour")}>Take the tour</button>}
        <button onClick={close}>Close</button>
      </div>
    </>
  );
}

function Open(): JSX.Element {
  const [source, setSource] = useState("");
  const open = (chosen: File | string | undefined): void => {
    close();
    if (chosen) attempt(importRun(chosen), "Importing…");
  };
  return (
    <form method="dialog" onSubmit={() => open(source.trim())}>
      <h2>Open a .rwd file</h2>
      <label>
        Its URL, or its path where Rewind runs
        <input value={source} onInput={(event) => setSource(event.currentTarget.value)} />
      </label>
      <label>
        Or one from this computer, which you can also drop on the window
        <input
          type="file"
          accept=".rwd"
          onChange={(event) => open(event.currentTarget.files?.[0])}
        />
      </label>
      <div class="buttons">
        <button class="primary">Open</button>
      </div>
    </form>
  );
}

function Tour(): JSX.Element {
  const [index, setIndex] = useState(0);
  const [panel, title, text] = TOUR[index] ?? [];
  const isLast = index === TOUR.length - 1;
  useLayoutEffect(() => panel && show(panel), [panel]);
  return (
    <>
      <h2>{title}</h2>
      <p>{text}</p>
      <div class="buttons">
        <span class="quiet">
          {index + 1} of {TOUR.length}
        </span>
        <button class="primary" onClick={() => (isLast ? close() : setIndex(index + 1))}>
          {isLast ? "Done" : "Go on"}
        </button>
      </div>
    </>
  );
}

export function Dialogs(): JSX.Element | null {
  const name = dialog.value;
  const element = useRef<HTMLDialogElement>(null);
  useLayoutEffect(() => element.current?.showModal(), [name]);
  const Content = name && { keys: Keys, open: Open, tour: Tour }[name];
  return (
    Content && (
      <dialog key={name} class={name ?? ""} ref={element} onClose={close}>
        <Content />
      </dialog>
    )
  );
}
