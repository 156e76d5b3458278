// Nobody awaits the write to the audit log, which usually ends before the order is stored.
const test = require("node:test");
const assert = require("node:assert");
const fs = require("node:fs");
const os = require("node:os");
const path = require("node:path");

const FIXED = process.env.FIXED === "1";

async function audit(folder, entry) {
  await fs.promises.appendFile(path.join(folder, "audit.log"), entry + "\n"); // window
}

async function placeOrder(folder, order) {
  const audited = audit(folder, "placed " + order.id); // window
  if (FIXED) await audited;
  const file = path.join(folder, "orders", order.id + ".json");
  await fs.promises.mkdir(path.dirname(file), { recursive: true });
  await fs.promises.writeFile(file + ".new", JSON.stringify(order));
  await fs.promises.rename(file + ".new", file);
  return file;
}

test("an order is stored and audited", async (t) => {
  const folder = fs.mkdtempSync(path.join(os.tmpdir(), "orders-"));
  t.after(() => fs.rmSync(folder, { recursive: true }));
  const file = await placeOrder(folder, { id: 7, item: "tea" });
  assert.strictEqual(JSON.parse(await fs.promises.readFile(file)).item, "tea");
  const log = fs.readFileSync(path.join(folder, "audit.log"), "utf8"); // window (other side)
  assert.strictEqual(log, "placed 7\n");
});
