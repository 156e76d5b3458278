// One script and one style sheet, under fixed names, for src/serve/assets.S.
export default {
  base: "./",
  build: {
    chunkSizeWarningLimit: 2000,
    emptyOutDir: false,
    modulePreload: false,
    rollupOptions: { output: { entryFileNames: "app.js", assetFileNames: "app[extname]" } },
  },
};
