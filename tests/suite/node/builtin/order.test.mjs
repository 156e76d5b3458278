import assert from "node:assert";
import { describe, it, test } from "node:test";

const state = {};

describe("cache (cold)", () => {
  it("is empty", () => assert.ok(!state.cached));
  it("fills", () => void (state.cached = true));
});
test("registers", () => void (state.registered = true));
test("is brittle", () => assert.ok(state.registered));
