const assert = require("node:assert");
const fs = require("node:fs");
const { after, before, describe, it, test } = require("node:test");

test("sees no agent", () => {
  assert.doesNotMatch(JSON.stringify([process.execArgv, process.env]), /rewind-agents|REWIND_NODE/);
});
test("fails", () => {
  assert.strictEqual(1, 2, "one is not two");
});
test("is skipped", { skip: true }, () => {});
test("twice", () => {});
test("twice", () => {});
test("throws in a timer", (t, done) => {
  setTimeout(() => {
    assert.fail("from a timer");
    done();
  });
});
test("parent", async (t) => {
  await t.test("child", () => Promise.reject(new Error("in a subtest")));
});
describe("mocks", () => {
  const { writeSync } = fs;
  before(() => (fs.writeSync = () => assert.fail("mocked")));
  after(() => (fs.writeSync = writeSync));
  it("the files", () => {});
});
describe("bad set-up", () => {
  before(() => assert.fail("in a hook"));
  it("blocks", () => {});
});
describe("bad tear-down", () => {
  after(() => assert.fail("in a last hook"));
  it("does not block", () => {});
});
