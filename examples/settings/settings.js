const fs = require("node:fs/promises");

/** @param {string} file */
module.exports = function openSettings(file) {
  return {
    /** @param {string} theme */
    save(theme) {
      return fs.writeFile(file, theme);
    },
    load() {
      return fs.readFile(file, "utf8");
    },
  };
};
