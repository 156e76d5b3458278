module.exports = { bail: 1, maxWorkers: 2, setupFiles: ["./setup.js"], transform: {} };
