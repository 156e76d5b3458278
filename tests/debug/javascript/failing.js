// Fails in the way that its argument names. Each way first raises and catches another error.
const assert = require("node:assert");
const fs = require("node:fs");

const ways = {
  throws() {
    throw new RangeError("too far"); // throws
  },
  dereferences(order) {
    return order.item.name; // dereferences
  },
  throwsText() {
    throw "a text"; // throwsText
  },
  async rejects() {
    await fs.promises.stat(".");
    throw new Error("unhandled"); // rejects
  },
  asserts() {
    setTimeout(function asserts() {
      assert.deepStrictEqual({ total: 2 }, { total: 3 }); // asserts
    }, 1);
  },
  async awaits() {
    await fs.promises.readFile("/missing"); // awaits
  },
  callsBack() {
    fs.readFile("/missing", rethrow); // callsBack
  },
};

function rethrow(error) {
  throw error;
}

assert.throws(() => JSON.parse("{"));
ways[process.argv[2]]({});
