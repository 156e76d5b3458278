// Small pieces that many parts use.
import type { ComponentChildren, JSX, RefObject } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { goTo } from "../actions";
import { passed, plain } from "../format";
import { panelCalls, span, step } from "../state";
import type { RunEvent } from "../types";

export function Outcome({ outcome }: { outcome: string }): JSX.Element {
  return <span class={`badge ${passed(outcome) ? "good" : "bad"}`}>{outcome}</span>;
}

export function Empty({ children }: { children: ComponentChildren }): JSX.Element {
  return <p class="empty">{children}</p>;
}

export function Box(props: {
  title: string;
  tools?: ComponentChildren;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <section class="box" aria-label={props.title}>
      <h2>
        {props.title}
        {props.tools}
      </h2>
      {props.children}
    </section>
  );
}

function moveFocus(event: JSX.TargetedKeyboardEvent<HTMLElement>): void {
  const by = { ArrowUp: -1, ArrowDown: 1 }[event.key];
  if (!by) return;
  const list = event.currentTarget;
  const rows = [...list.querySelectorAll<HTMLElement>(".row")];
  const at = rows.indexOf(event.target as HTMLElement);
  (at < 0 ? (list.querySelector<HTMLElement>(".now") ?? rows[0]) : rows[at + by])?.focus();
  event.preventDefault();
}

/** One stop for Tab, within which Up and Down choose a row. */
export function List(props: {
  class?: string;
  stale?: boolean;
  into?: RefObject<HTMLDivElement>;
  children: ComponentChildren;
}): JSX.Element {
  return (
    <div
      class={`list ${props.class ?? ""}`}
      tabIndex={0}
      aria-busy={props.stale}
      ref={props.into}
      onKeyDown={moveFocus}
    >
      {props.children}
    </div>
  );
}

export function Row(props: {
  class?: string;
  title?: string;
  depth?: number;
  onClick: () => void;
  children: ComponentChildren;
}): JSX.Element {
  const indent = props.depth ? { paddingLeft: 8 + 12 * Math.min(props.depth, 10) } : undefined;
  return (
    <button
      class={`row ${props.class ?? ""}`}
      tabIndex={-1}
      title={props.title}
      style={indent}
      onClick={props.onClick}
    >
      {props.children}
    </button>
  );
}

export function EventRow({ event }: { event: RunEvent }): JSX.Element {
  const when = event.step === step.value ? "now" : "";
  return (
    <Row class={when} title={plain(event.description)} onClick={() => goTo(event.step)}>
      <span class="step">{event.step}</span>
      <span class="tid">{event.tid || ""}</span>
      <span class="text">{plain(event.description)}</span>
    </Row>
  );
}

/** For a field that takes the focus whenever its panel is asked for. */
export function usePanelFocus(): RefObject<HTMLInputElement> {
  const field = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (panelCalls.value) field.current?.focus();
    field.current?.select();
  }, [panelCalls.value]);
  return field;
}

/** Where a step is across the timeline, as a percentage. */
export function across(at: number): number {
  const { from, to } = span.value;
  return ((at - from) / (to - from)) * 100;
}

export function stepUnder(event: JSX.TargetedMouseEvent<Element>): number {
  const box = event.currentTarget.getBoundingClientRect();
  const { from, to } = span.value;
  return from + Math.max(0, Math.min(1, (event.clientX - box.left) / box.width)) * (to - from);
}

export function Playhead(): JSX.Element {
  return <div class="playhead" style={{ left: `${across(step.value)}%` }} />;
}
