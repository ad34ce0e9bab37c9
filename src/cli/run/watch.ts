import { type FSWatcher, readdirSync, watch } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { SkillcellError } from "../../contract/errors.js";
import { statOf } from "../../disk/paths.js";
import { say } from "../terminal.js";

/** An editor's save is several events. */
const SETTLE_MS = 80;
const IGNORED = /^(?:\.git|node_modules|__pycache__)$|^\.#|(?:~|\.sw[px]|\.tmp)$|^4913$/;

function watchTree(folder: string, onChange: () => void): FSWatcher[] {
  const watcher = watch(folder, (_event, name) => IGNORED.test(name ?? "") || onChange()).on("error", onChange);
  const inner = readdirSync(folder, { withFileTypes: true }).filter(
    (item) => item.isDirectory() && !IGNORED.test(item.name),
  );
  return [watcher, ...inner.flatMap(({ name }) => watchTree(join(folder, name), onChange))];
}

/** Does some work, and again after each save in a folder, until the signal aborts. A save ends the work under way. */
export async function onEachSave(
  folder: string,
  signal: AbortSignal,
  work: (signal: AbortSignal) => Promise<void>,
): Promise<never> {
  while (!signal.aborted) {
    if (!statOf(folder)) throw new SkillcellError("not_found", `\`${folder}\` is gone.`);
    const saved = new AbortController();
    const watchers = watchTree(folder, () => saved.abort());
    const either = AbortSignal.any([signal, saved.signal]);
    try {
      await work(either);
      if (!either.aborted) say("Waiting for a change. Ctrl-C ends this.");
      if (!either.aborted) await new Promise((resolve) => either.addEventListener("abort", resolve));
    } finally {
      for (const watcher of watchers) watcher.close();
    }
    await sleep(SETTLE_MS);
  }
  throw signal.reason;
}
