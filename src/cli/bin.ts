import { startEarlyCell } from "../sandbox/cell/cell-process.js";
import { CachingLoader } from "./code-cache.js";
import { findCommand } from "./command-word.js";
import type * as Main from "./main.js";

const argv = process.argv.slice(2);
const command = argv[findCommand(argv)] ?? "";
// Deno starts on another core while the rest of the command loads.
if (command === "run" && !argv.includes("--nats")) startEarlyCell();
const loader = new CachingLoader(/^[a-z]{1,12}$/.test(command) ? command : "help");
(loader.require("./command.js") as typeof Main).main(argv).then(() => process.exitCode || loader.save());
