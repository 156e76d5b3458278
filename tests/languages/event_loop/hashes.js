// Two hashes are computed in the pool, and the one that starts later is taken to end later.
const assert = require("node:assert");
const pbkdf2 = require("node:util").promisify(require("node:crypto").pbkdf2);

let current;
const first = pbkdf2("ann", "salt", 1, 8, "sha1").then(() => (current = "ann")); // window
const second = pbkdf2("bob", "salt", 5000, 8, "sha1").then(() => (current = "bob")); // window (other side)
Promise.all([first, second]).then(() => assert.strictEqual(current, "bob"));
