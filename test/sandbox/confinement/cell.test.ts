import { describe, onTestFinished, vi } from "vitest";
import { confinementSuite } from "./suite.js";

const SUBJECT = `
const acts = {
  echo: ({ value }) => value,
  spin() { for (;;); },
  hoard() { for (const kept = []; ; ) kept.push(new Uint8Array(1 << 20).fill(1)); },
  flood: () => "x".repeat(1 << 20),
  hang: () => new Promise(() => {}),
  read: ({ path }) => context.fs.readFile(path, "utf8"),
  write: ({ path, value }) => context.fs.writeFile(path, value),
  async "write-then-fail"(input) { await acts.write(input); throw new Error("after writing"); },
  fetch: async ({ url }) => (await fetch(url)).text(),
};
export const execute = (input) => acts[input.do](input);`;

describe("TypeScript in a cell", () => {
  confinementSuite({ install: (world, manifest) => world.skill("subject", SUBJECT, manifest) });
});

describe("TypeScript in a cell with the watchdog meter of macOS and Windows", () => {
  confinementSuite({
    hasNetwork: false,
    install(world, manifest) {
      vi.stubEnv("SKILLCELL_METER", "watchdog");
      onTestFinished(() => vi.unstubAllEnvs());
      world.skill("subject", SUBJECT, manifest);
    },
  });
});
