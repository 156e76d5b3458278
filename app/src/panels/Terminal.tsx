// `rewind shell` or `rewind gdb`, at the step where the playhead was when it started.
import { FitAddon } from "@xterm/addon-fit";
import { Terminal as Screen } from "@xterm/xterm";
import "@xterm/xterm/css/xterm.css";
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { shortId, stepText } from "../format";
import { command, start } from "../link";
import { panel, panelCalls, playhead } from "../state";
import type { Run } from "../types";

export function Terminal({ run, program }: { run: Run; program: "shell" | "gdb" }): JSX.Element {
  const here = (): { id: string; at: string } => ({ id: run.id, at: stepText(playhead.peek()) });
  const [session, setSession] = useState(here);
  const parent = useRef<HTMLDivElement>(null);
  const shown = useRef<Screen>();
  useEffect(() => {
    const element = parent.current;
    if (!element) return;
    const screen = new Screen({
      fontFamily: getComputedStyle(element).fontFamily,
      fontSize: 12,
      minimumContrastRatio: 4.5,
      theme: { background: "#14171c" },
    });
    const fit = new FitAddon();
    screen.loadAddon(fit);
    screen.open(element);
    fit.fit();
    const size = (): object => ({ rows: screen.rows, columns: screen.cols });
    const operation = start({ ...command(program, session.id, session.at), ...size() }, (bytes) =>
      screen.write(bytes),
    );
    void operation.ended.then(
      ({ status, message }) =>
        shown.current === screen && screen.write(`\r\n${message}[ended with status ${status}]`),
    );
    screen.onData((text) => operation.tell({ op: "input", text }));
    screen.onResize(() => operation.tell({ op: "resize", ...size() }));
    const watcher = new ResizeObserver(() => element.clientHeight && fit.fit());
    watcher.observe(element);
    shown.current = screen;
    return () => {
      shown.current = undefined;
      operation.tell({ op: "cancel" });
      watcher.disconnect();
      screen.dispose();
    };
  }, [session]);
  useEffect(() => {
    if (panel.peek() === program) shown.current?.focus();
  }, [panelCalls.value, session]);
  return (
    <>
      <div class="bar">
        <span class="text quiet">
          A throwaway fork of <code>{shortId(session.id)}</code> at step {session.at}. F6 leaves it.
        </span>
        <button onClick={() => setSession(here())}>Start again at the playhead</button>
      </div>
      <div class="screen mono" ref={parent} />
    </>
  );
}
