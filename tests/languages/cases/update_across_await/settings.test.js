// Two updates each read a file, change it and write it back, and one undoes the other.
const test = require("node:test");
const assert = require("node:assert");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");
const { setTimeout: sleep } = require("node:timers/promises");

const FIXED = process.env.FIXED === "1";

class Settings {
  constructor(file) {
    this.file = file;
    this.drafts = 0;
    this.last = Promise.resolve();
  }

  set(key, value) {
    if (!FIXED) return this.rewrite(key, value);
    return (this.last = this.last.then(() => this.rewrite(key, value)));
  }

  async rewrite(key, value) {
    const draft = this.file + "." + this.drafts++;
    const old = JSON.parse(await fs.promises.readFile(this.file)); // window
    await fs.promises.writeFile(draft, JSON.stringify({ ...old, [key]: value })); // window
    await fs.promises.rename(draft, this.file); // window
  }
}

test("both clients' settings are kept", async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "settings-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const settings = new Settings(path.join(folder, "settings.json"));
  fs.writeFileSync(settings.file, "{}");
  const client = (latency, key, value) => sleep(latency).then(() => settings.set(key, value));
  await Promise.all([client(1, "theme", "dark"), client(100, "font", "serif")]);
  const kept = JSON.parse(fs.readFileSync(settings.file));
  assert.deepStrictEqual(kept, { theme: "dark", font: "serif" });
});
