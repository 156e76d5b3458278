const state = {};

describe("cache (cold)", () => {
  test("is empty", () => expect(state.cached).toBe(undefined));
  test("fills", () => void (state.cached = true));
});
test("registers", () => void (state.registered = true));
test("is brittle", () => expect(state.registered).toBe(true));
