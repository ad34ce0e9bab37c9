import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import SlowFirst from "./test/support/slow-first.js";

export default defineConfig({
  define: { BUILD: JSON.stringify({ version: "0.0.0", id: "test" }) },
  test: {
    include: ["test/**/*.test.ts"],
    globalSetup: ["test/support/warm-cache.ts"],
    setupFiles: ["test/support/isolate.ts"],
    reporters: ["default", "./test/support/tally.ts"],
    sequence: { sequencer: SlowFirst },
    // Most tests wait on other processes, so even two cores keep three busy.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    testTimeout: 120_000,
    expect: { poll: { timeout: 15_000 } },
    hookTimeout: 120_000,
    server: { deps: { external: [/\/dist\//] } },
  },
});
