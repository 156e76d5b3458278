// A listener for a child's exit is added after an await, by when the event may have passed.
const test = require("node:test");
const assert = require("node:assert");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { spawn } = require("node:child_process");
const { once } = require("node:events");

const FIXED = process.env.FIXED === "1";

async function runJob(pidFile, program, ...words) {
  const child = spawn(program, words, { stdio: "ignore" }); // window (other side)
  const exited = FIXED ? once(child, "exit") : undefined;
  await fs.promises.writeFile(pidFile, String(child.pid)); // window
  const [status] = await (exited ?? once(child, "exit")); // window (other side)
  await fs.promises.unlink(pidFile);
  return status;
}

test("a job's status is returned and its pid file removed", async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "job-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  assert.strictEqual(await runJob(path.join(folder, "job.pid"), "sleep", "0.2"), 0);
  assert.deepStrictEqual(fs.readdirSync(folder), []);
});
