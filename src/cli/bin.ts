import { existsSync } from "node:fs";
import { defaultHome } from "../disk/installation.js";
import { startEarlyCell } from "../sandbox/cell-process.js";
import { loadWithCodeCache } from "./code-cache.js";
import { findCommand } from "./command-word.js";
import type * as Main from "./main.js";

const argv = process.argv.slice(2);
const command = argv[findCommand(argv)];
// Deno starts on another core while the rest of the command loads.
if (command === "run") startEarlyCell();
// `add` runs other code than `run`, and has a cache of its own. A home's very first command does not wait to write one.
const isCached = command === "run" || (command === "add" && existsSync(defaultHome()));
const { exports, save } = loadWithCodeCache("command.cjs", command === "add" ? "add" : "run");
(exports as typeof Main).main(argv).then(() => isCached && !process.exitCode && save());
