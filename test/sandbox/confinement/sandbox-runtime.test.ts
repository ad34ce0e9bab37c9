/** @module-tag real */
import { describe } from "vitest";
import { jailSuite } from "./jail-suite.js";

describe("Python in sandbox-runtime, the jail of macOS", () =>
  jailSuite({
    programs: ["bwrap", "socat", "rg"],
    env: { SKILLCELL_JAIL: "sandbox-runtime" },
    forwardsTcp: false,
    losesWrites: true,
    timeout: "3s",
  }));
