// A sleep stands in for the end of a stream, whose requests no line of the program makes.
import assert from "node:assert";
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";

const log = fs.createWriteStream("/tmp/app.log"); // window
log.end("started\n");
await sleep(100);
assert.strictEqual(fs.readFileSync("/tmp/app.log", "utf8"), "started\n"); // window (other side)
