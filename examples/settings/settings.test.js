const assert = require("node:assert");
const os = require("node:os");
const test = require("node:test");
const openSettings = require("./settings");

test("the later save wins", async () => {
  const settings = openSettings(`${os.tmpdir()}/theme-${process.pid}`);
  await Promise.all([settings.save("dark"), settings.save("pale")]);
  assert.strictEqual(await settings.load(), "pale");
});
