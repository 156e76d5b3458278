// Runs the same calls in each tier, and prints the frames that V8 itself says they have.
// It needs --allow-natives-syntax.
const fs = require("node:fs");
const natively = (name, ...values) =>
  Function("f", `return %${name}(${values.length ? "f" : ""})`)(...values);

let tier = "";
function report() {
  if (!tier) return 1;
  Error.prepareStackTrace = (_, sites) => sites.filter((site) => site.getFileName() === __filename);
  const print = (sites) => fs.writeSync(1, `${JSON.stringify([tier, sites.map(describe)])}\n`);
  return print(new Error().stack);
}
const describe = (site) => [site.getFunctionName() ?? "<anonymous>", site.getLineNumber()];

class Till {
  total = 0;
  add(price) {
    this.total += price; // A two-byte string is laid out differently: €
    if (price < 0) throw new RangeError("negative");
    this.total += report();
    return this.total;
  }
}

function sell(till, price) {
  const net = price * 2;
  const total = till.add(
    net + till.total, // The call comes after this, but is on the line before.
  );
  return total + 1;
}

function checkOut(till) {
  let sum = 0;
  for (let i = 0; i < 3; i++) sum += i;
  sum += sell(till, sum);
  return sum;
}

function show(name) {
  checkOut(new Till());
  tier = name;
  checkOut(new Till());
  tier = "";
}

natively("NeverOptimizeFunction", report);
const functions = [checkOut, sell, Till.prototype.add];
for (const each of functions) natively("PrepareFunctionForOptimization", each);
show("interpreted");
for (const each of functions) natively("CompileBaseline", each);
show("baseline");
if (process.argv[2] === "maglev") {
  natively("OptimizeMaglevOnNextCall", checkOut);
  show("maglev");
}
natively("OptimizeFunctionOnNextCall", checkOut);
show("turbofan");
