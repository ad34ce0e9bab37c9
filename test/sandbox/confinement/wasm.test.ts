/** @module-tag real */
import { describe } from "vitest";
import { commandSubject, componentSubject, install } from "../../runners/wasm/build.js";
import { confinementSuite } from "./suite.js";

describe("a WASI command", () => {
  confinementSuite({ install: async (world, manifest) => install(world, "subject", await commandSubject(), manifest) });
});

describe("a WebAssembly component", () => {
  confinementSuite({
    install: async (world, manifest) => install(world, "subject", await componentSubject(), manifest),
  });
});
