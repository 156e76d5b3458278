// For `make bench`: prints what the app costs at each address, as JSON.
import { launch } from "./harness.js";

const ROUNDS = 5;
const SCRUBS = 60;
const DRAG_MS = 2000;

const median = (values) => [...values].sort((a, b) => a - b)[values.length >> 1];

/** Runs in the page. Gives when the log was first shown, and then the cost of moving about. */
async function measure({ scrubs, dragMs }) {
  const frame = () => new Promise(requestAnimationFrame);
  const task = () =>
    new Promise((resolve) => window.scheduler.postTask(resolve, { priority: "background" }));
  const shown = () => !document.querySelector('.list[aria-busy="true"]');
  while (!document.querySelector(".row.past") || !shown()) await frame();
  const first = performance.now();
  while (!document.querySelector(".track-label")) await frame();
  const whole = performance.now();

  const timeline = document.querySelector(".timeline");
  const { left, width } = timeline.getBoundingClientRect();
  const dragTo = (share) =>
    timeline.dispatchEvent(
      new PointerEvent("pointermove", { clientX: left + width * (0.7 + 0.3 * share), buttons: 1 }),
    );
  const jumps = [];
  for (let index = 1; index <= scrubs; index++) {
    await frame();
    const start = performance.now();
    dragTo((index * 0.618) % 1);
    do await task();
    while (!shown());
    document.body.getBoundingClientRect();
    jumps.push(performance.now() - start);
  }
  const rate = async (move) => {
    let frames = 0;
    for (const start = await frame(); performance.now() - start < dragMs; frames++)
      move(((await frame()) - start) / dragMs);
    return (frames * 1000) / dragMs;
  };
  return { first, whole, jumps, idle: await rate(() => {}), dragging: await rate(dragTo) };
}

const browser = await launch();
const addresses = process.argv.slice(2);
const samples = addresses.map(() => []);
for (let round = 0; round < ROUNDS; round++) {
  for (const [index, address] of addresses.entries()) {
    const page = await browser.newPage({ viewport: { width: 1366, height: 768 } });
    await page.goto(address, { waitUntil: "commit" });
    const { jumps, ...rest } = await page.evaluate(measure, { scrubs: SCRUBS, dragMs: DRAG_MS });
    samples[index].push({ ...rest, scrub: median(jumps) });
    await page.close();
  }
}
await browser.close();
const summarise = (all) =>
  Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.map((each) => each[key]))]));
console.log(JSON.stringify(samples.map(summarise)));
