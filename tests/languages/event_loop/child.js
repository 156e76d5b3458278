// A sleep stands in for the end of a child process.
const fs = require("node:fs");
const { spawn } = require("node:child_process");

spawn("touch", ["/tmp/ready"]); // window
setTimeout(() => fs.statSync("/tmp/ready"), 100); // window (other side)
