const assert = require("node:assert");
const { describe, it } = require("node:test");

let owner;
async function own(name) {
  owner = name;
  await new Promise((resolve) => setTimeout(resolve, 50));
  assert.strictEqual(owner, name);
}

describe("both", { concurrency: true }, () => {
  it("first", () => own("first"));
  it("second", () => own("second"));
});
