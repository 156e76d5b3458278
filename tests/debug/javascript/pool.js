// Each request opens a file of the name that its comment has, in a thread of the pool.
const fs = require("node:fs");

async function save(name) {
  await fs.promises.mkdir("/tmp/folder", { recursive: true });
  await fs.promises.writeFile(`/tmp/${name}`, "text"); // promised
}

async function main() {
  await save("promised"); // awaits
  await new Promise((resolve) => fs.writeFile("/tmp/chained", "text", resolve)); // chained
  fs.createWriteStream("/tmp/streamed").end("text"); // streamed
}

main();
