import { describe } from "vitest";
import { jailSuite } from "./jail-suite.js";

describe("Python in gVisor", () =>
  jailSuite({ programs: ["runsc"], manifest: { isolation: "gvisor" }, cpu: "3s", timeout: "4s" }));
