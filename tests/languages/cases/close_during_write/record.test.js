// Two writes go to the thread pool; the callback of the second closes the file for both.
const test = require("node:test");
const assert = require("node:assert");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const FIXED = process.env.FIXED === "1";

function saveRecord(file, head, body) {
  const fd = fs.openSync(file, "w");
  const put = (text, at) =>
    new Promise((resolve, reject) =>
      fs.write(fd, text, at, (error) => (error ? reject(error) : resolve())),
    );
  const first = put(head, 0); // window
  const second = put(body, head.length);
  const last = FIXED ? Promise.all([first, second]) : second;
  return Promise.all([first, last.then(() => fs.closeSync(fd))]); // window (other side)
}

test("a record has its head and its body", async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "record-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const file = path.join(folder, "one");
  await saveRecord(file, "HEAD", "body");
  assert.strictEqual(fs.readFileSync(file, "utf8"), "HEADbody");
});
