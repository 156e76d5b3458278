// Two timers are set one after the other, and the shorter is taken to fire first.
const assert = require("node:assert");

const order = [];
setTimeout(() => order.push("slow"), 20); // window
setTimeout(() => order.push("fast"), 10); // window (other side)
setTimeout(() => assert.deepStrictEqual(order, ["fast", "slow"]), 60);
