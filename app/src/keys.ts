// The keyboard. One table drives both the keys and their list in the help.
import { attempt, goTo, goToEvent, show, swapRuns, zoom } from "./actions";
import { dialog, failure, notice, PANELS, playhead, run, step, type Panel } from "./state";

interface Binding {
  keys: string[];
  does: string;
  act(index: number, event: KeyboardEvent): void;
}

const LEAP = 100;

function stepBy(index: number, event: KeyboardEvent): void {
  const back = playhead.value.after && !event.shiftKey ? 0 : -1;
  goTo(step.value + (index ? 1 : back) * (event.shiftKey ? LEAP : 1));
}

export function toggleTheme(): void {
  const root = document.documentElement.dataset;
  const dark = root.theme
    ? root.theme === "dark"
    : matchMedia("(prefers-color-scheme: dark)").matches;
  root.theme = dark ? "light" : "dark";
  localStorage.setItem("theme", root.theme);
}

export const BINDINGS: Binding[] = [
  { keys: ["ArrowLeft", "ArrowRight"], does: `A step, or ${LEAP} with Shift`, act: stepBy },
  {
    keys: ["PageUp", "PageDown"],
    does: "The previous or next event that passes the filter",
    act: (index) => goToEvent(index > 0),
  },
  {
    keys: ["Home", "End"],
    does: "The start or the end",
    act: (index) => goTo(index ? Infinity : 0),
  },
  { keys: ["f"], does: "The failure", act: () => goTo(failure.value ?? step.value) },
  {
    keys: ["+", "=", "-", "0"],
    does: "Zoom in, out, or to the whole run",
    act: (index) => zoom([0.5, 0.5, 2, 1e15][index] ?? 1),
  },
  { keys: ["x"], does: "Swap the compared runs", act: () => attempt(swapRuns()) },
  ...Object.entries(PANELS).map(([name, { title, key }]) => ({
    keys: [key],
    does: title,
    act: () => show(name as Panel),
  })),
  { keys: ["o"], does: "Open a .rwd file", act: () => (dialog.value = "open") },
  { keys: ["d"], does: "Light or dark", act: toggleTheme },
  { keys: ["?"], does: "These keys", act: () => (dialog.value = "keys") },
];

export function handleKey(event: KeyboardEvent): void {
  const target = event.target as HTMLElement;
  const inTerminal = target.closest(".xterm") !== null;
  const isFind = (event.ctrlKey || event.metaKey) && event.key === "f" && !inTerminal;
  if (event.key === (inTerminal ? "F6" : "Escape") && !dialog.value) {
    notice.value = null;
    document.querySelector<HTMLElement>(".timeline")?.focus();
  } else if (isFind && run.value) {
    show("search");
  } else {
    const binding = BINDINGS.find(({ keys }) => keys.includes(event.key));
    const typing = target.matches("input, textarea, select") || dialog.value !== null;
    if (!binding || typing || event.ctrlKey || event.metaKey || event.altKey) return;
    binding.act(binding.keys.indexOf(event.key), event);
  }
  event.preventDefault();
  event.stopPropagation();
}
