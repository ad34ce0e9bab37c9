import { startEarlyCell } from "../sandbox/cell-process.js";
import { findCommand } from "./command-word.js";

const argv = process.argv.slice(2);
// Deno starts on another core while the rest of the command loads.
if (argv[findCommand(argv)] === "run") startEarlyCell();
import("./main.js").then(({ main }) => main(argv));
