// Nothing awaits the write, so only its first request has a line of the program on its stack.
const assert = require("node:assert");
const fs = require("node:fs");

const watcher = fs.watch("/tmp");
fs.promises.writeFile("/tmp/note", "text"); // window
function check() {
  assert.strictEqual(fs.readFileSync("/tmp/note", "utf8"), "text"); // window (other side)
}
watcher.once("change", () => {
  watcher.close();
  setTimeout(check, 50);
});
