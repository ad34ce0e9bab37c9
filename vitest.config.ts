import { defineConfig } from "vitest/config";

export default defineConfig({
  define: { BUILD: JSON.stringify({ version: "0.0.0", id: "test" }) },
  test: {
    include: ["test/**/*.test.ts"],
    setupFiles: ["test/support/isolate.ts"],
    reporters: ["default", "./test/support/tally.ts"],
    testTimeout: 60_000,
    hookTimeout: 120_000,
    server: { deps: { external: [/\/dist\//] } },
  },
});
