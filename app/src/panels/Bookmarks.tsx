import type { JSX } from "preact";
import { attempt, goTo, setBookmark } from "../actions";
import { plain, stepText } from "../format";
import { Empty, List, Row, usePanelFocus } from "../parts/common";
import { playhead } from "../state";
import type { Run } from "../types";

export function Bookmarks({ run }: { run: Run }): JSX.Element {
  const at = stepText(playhead.value);
  const here = run.bookmarks.find((bookmark) => stepText(bookmark) === at);
  const field = usePanelFocus();
  const save = (event: Event): void => {
    event.preventDefault();
    attempt(setBookmark(playhead.value, field.current?.value ?? ""));
    field.current?.blur();
  };
  return (
    <>
      <form class="bar" onSubmit={save}>
        <input
          class="text"
          key={at}
          placeholder={`A note for step ${at}`}
          defaultValue={here?.note}
          ref={field}
        />
        <button class="primary">{here ? "Change" : "Add"}</button>
      </form>
      <List>
        {run.bookmarks.map((bookmark) => (
          <div class="with-tools">
            <Row class={bookmark === here ? "now" : ""} onClick={() => goTo(bookmark)}>
              <span class="step mono">{stepText(bookmark)}</span>
              <span class="wrapped">{plain(bookmark.note)}</span>
            </Row>
            <button onClick={() => attempt(setBookmark(bookmark, null))}>Remove</button>
          </div>
        ))}
        {!run.bookmarks.length && (
          <Empty>Bookmarks stay with the run, and go with its exports.</Empty>
        )}
      </List>
    </>
  );
}
