/** @module-tag real */
import { describe } from "vitest";
import { jailSuite } from "./jail-suite.js";

describe("Python in bubblewrap", () => jailSuite({ programs: ["bwrap"] }));
