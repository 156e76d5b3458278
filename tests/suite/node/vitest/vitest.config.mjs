export default { test: { bail: 1, globals: true, retry: 2, setupFiles: ["./setup.js"] } };
