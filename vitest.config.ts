import { readdirSync, readFileSync } from "node:fs";
import { availableParallelism } from "node:os";
import { defineConfig } from "vitest/config";
import SlowFirst from "./test/support/slow-first.js";

/*
 * Tests come in two tiers. One with the tag `real` needs another program or a registry, or spends minutes on killing
 * processes or compiling WebAssembly, and `npm run test:real` runs it.
 * `npm test` runs the rest. With no `--mode`, as in `npx vitest run <file>`, both tiers run.
 */
const FILTERS = { quick: ["!real"], real: ["real"] };
/** Rust's WASI targets come from no package registry, so these tests are in neither tier. `npm run test:rust` runs them. */
const NEEDS_RUSTUP = /\/rust\.test\.ts$/;

/** Leaves out the files that have no test of a tier, which saves loading them. */
function filesOf(mode: string): string[] {
  const files = readdirSync("test", { recursive: true, encoding: "utf8" }).filter((name) => name.endsWith(".test.ts"));
  return files
    .map((name) => `test/${name.replaceAll("\\", "/")}`)
    .filter((file) => {
      if (mode in FILTERS && NEEDS_RUSTUP.test(file)) return false;
      const text = readFileSync(file, "utf8");
      const isAllReal = text.includes("@module-tag real");
      return mode === "quick" ? !isAllReal : mode !== "real" || isAllReal || /\b(?:REAL|realIf)\b/.test(text);
    });
}

export default defineConfig(({ mode }) => ({
  define: { BUILD: JSON.stringify({ version: "0.0.0", id: "test" }) },
  test: {
    include: filesOf(mode),
    tags: [{ name: "real" }],
    tagsFilter: FILTERS[mode],
    globalSetup: ["test/support/warm-cache.ts"],
    setupFiles: ["test/support/isolate.ts"],
    reporters: ["default", ["./test/support/tally.ts", { mode }]],
    sequence: { sequencer: SlowFirst },
    // Most tests wait on other processes, so even two cores keep three busy.
    maxWorkers: Math.max(3, availableParallelism() - 1),
    // Tests drive real browsers, editors and agents on shared machines. The tally names each that needed a second try.
    retry: process.env.CI === "true" ? 1 : 0,
    testTimeout: 120_000,
    expect: { poll: { timeout: 15_000 } },
    hookTimeout: 120_000,
    server: { deps: { external: [/\/dist\//] } },
  },
}));
