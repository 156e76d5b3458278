// One of the guest's files, as it was at the playhead.
import type { JSX } from "preact";
import { useMemo, useState } from "preact/hooks";
import { useSlowAnswer } from "../answers";
import { count, stepText } from "../format";
import { askBytes, command } from "../link";
import { Code } from "../parts/Code";
import { Empty } from "../parts/common";
import { chosenFile, playhead } from "../state";
import type { Run } from "../types";

const MOST_BYTES = 2 << 20;
const ROW = 16;

function asText(bytes: Uint8Array): string | null {
  try {
    return bytes.includes(0)
      ? null
      : new TextDecoder("utf-8", { fatal: true }).decode(bytes, { stream: true });
  } catch {
    return null;
  }
}

function asHex(bytes: Uint8Array): string {
  const rows = [];
  for (let at = 0; at < bytes.length; at += ROW) {
    const row = [...bytes.subarray(at, at + ROW)];
    const digits = row.map((byte) => byte.toString(16).padStart(2, "0")).join(" ");
    const letters = row.map((byte) => (byte >= 32 && byte < 127 ? String.fromCharCode(byte) : "."));
    rows.push(`${at.toString(16).padStart(8, "0")}  ${digits.padEnd(ROW * 3)} ${letters.join("")}`);
  }
  return rows.join("\n");
}

export function FileView({ run }: { run: Run }): JSX.Element {
  const path = chosenFile.value;
  const [wantsHex, setHex] = useState(false);
  const request = path ? command("cat", "--", run.id, stepText(playhead.value), path) : null;
  const { value, error, stale } = useSlowAnswer(request, 120, (each) => askBytes(each, MOST_BYTES));
  const text = useMemo(() => (value && !wantsHex ? asText(value) : null), [value, wantsHex]);
  const shown = useMemo(() => text ?? (value ? asHex(value) : ""), [text, value]);
  return (
    <div class="source" aria-busy={stale}>
      <div class="bar">
        <input
          class="text mono"
          aria-label="Path"
          placeholder="A path in the guest"
          value={path ?? ""}
          onChange={(event) => (chosenFile.value = event.currentTarget.value)}
        />
        {value && (
          <span class="quiet">
            {value.length === MOST_BYTES ? "its first 2 MiB" : `${count(value.length)} bytes`}
          </span>
        )}
        <label>
          <input
            type="checkbox"
            checked={Boolean(value) && text === null}
            onChange={(event) => setHex(event.currentTarget.checked)}
          />{" "}
          Hex
        </label>
      </div>
      {value ? (
        <Code path={text === null ? "" : (path ?? "")} text={shown} />
      ) : (
        <Empty>
          {!path
            ? "Choose a written file on the left, or type any path."
            : stale
              ? "Reading…"
              : error}
        </Empty>
      )}
    </div>
  );
}
