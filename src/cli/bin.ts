import { startEarlyCell } from "../sandbox/cell-process.js";
import { loadWithCodeCache } from "./code-cache.js";
import { findCommand } from "./command-word.js";
import type * as Main from "./main.js";

const argv = process.argv.slice(2);
const command = argv[findCommand(argv)];
// Deno starts on another core while the rest of the command loads.
if (command === "run") startEarlyCell();
const { exports, save } = loadWithCodeCache("command.cjs");
(exports as typeof Main).main(argv).then(() => command === "run" && !process.exitCode && save());
