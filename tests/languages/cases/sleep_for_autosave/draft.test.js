// A test sleeps for ten times the delay of an autosave, and its timer beats the write.
const test = require("node:test");
const assert = require("node:assert");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { EventEmitter, once } = require("node:events");
const { setTimeout: sleep } = require("node:timers/promises");

const FIXED = process.env.FIXED === "1";

class Draft extends EventEmitter {
  constructor(file) {
    super();
    this.file = file;
    this.text = "";
  }

  type(text) {
    this.text += text;
    this.timer ??= setTimeout(() => this.save(), 5);
  }

  async save() {
    this.timer = undefined;
    await fs.promises.writeFile(this.file, this.text); // window
    this.emit("saved");
  }
}

test("a draft saves itself", async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "draft-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const draft = new Draft(path.join(folder, "letter"));
  draft.type("Dear ");
  draft.type("Ada");
  await (FIXED ? once(draft, "saved") : sleep(50)); // window (other side)
  assert.strictEqual(fs.readFileSync(draft.file, "utf8"), "Dear Ada"); // window (other side)
});
