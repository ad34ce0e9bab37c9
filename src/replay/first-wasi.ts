import { SkillcellError } from "../contract/errors.js";
import type { Lookup } from "../contract/wasm.js";
import type { JournalExchange } from "../history/journal.js";
import type { Player } from "./player.js";

/*
 * Release 0.1.0 made WASI's file calls from other requests to the host, and its journals hold those. It asked for `fs.stat`
 * where `fs.lookup` is asked today, and not at all before it replaced a file. It renamed by reading and writing. This module
 * answers today's requests from such a journal.
 */

type Answer = Player["answer"];

/** A journal of today's has an `fs.lookup` before any other request for a file. */
export function isFromFirstWasi(kind: string | undefined, exchanges: JournalExchange[]): boolean {
  const operations = exchanges.map(({ operation }) => operation);
  return kind === "wasm" && operations.some((each) => each.startsWith("fs.")) && !operations.includes("fs.lookup");
}

export function answeringFirstWasi(player: Player): Answer {
  const known = new Map<string, Lookup["stat"]>();
  let renamedTo: unknown;
  const isNext = (operation: string, path: unknown) =>
    player.next?.operation === operation && player.next.args.path === path;

  async function lookUp(path: string): Promise<Lookup> {
    if (isNext("fs.stat", path)) {
      const stat = await player.answer("fs.stat", { path }).catch((error: unknown) => {
        if (!(error instanceof SkillcellError) || error.details.cause !== "ENOENT") throw error;
      });
      known.set(path, stat as Lookup["stat"]);
      return { path, stat: known.get(path) };
    }
    // The old requests had no answer here: the file was open, or was about to be replaced, or the folder to be removed.
    const type = isNext("fs.readdir", path) ? "directory" : "file";
    return { path, stat: known.get(path) ?? { type, size: 0, modifiedMs: 0 } };
  }

  return async (operation, args) => {
    if (operation === "fs.lookup") return lookUp(String(args.path));
    if (operation === "fs.duplicate") {
      renamedTo = args.path;
      while (player.next && !isNext("fs.remove", args.from)) await player.skip();
      return undefined;
    }
    const isEmptied = operation === "fs.writeFile" && (args.data as Uint8Array).length === 0;
    if (isEmptied && isNext(operation, args.path)) return player.skip();
    const value = await player.answer(operation, args);
    if (operation === "fs.remove" && isNext("fs.stat", renamedTo)) await player.skip();
    if (operation === "fs.remove") renamedTo = undefined;
    return value;
  };
}
