// Jest and Vitest have `test` as a global.
const test = globalThis.test ?? require("node:test");
const assert = require("node:assert");

function checkTotal(total) {
  assert.strictEqual(total, 3); // asserts
}

test("catches", () => assert.throws(() => checkTotal(1)));
test("adds", async () => {
  await new Promise((resolve) => setTimeout(resolve, 1));
  checkTotal(2); // calls
});
test("catches again", () => assert.throws(() => JSON.parse("{")));
