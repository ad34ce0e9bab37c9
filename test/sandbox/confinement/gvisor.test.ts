/** @module-tag real */
import { describe } from "vitest";
import { jailSuite } from "./jail-suite.js";

describe("Python in gVisor", () =>
  jailSuite({ namesStreams: false, programs: ["runsc"], manifest: { isolation: "gvisor" }, cpu: "3s", timeout: "4s" }));
