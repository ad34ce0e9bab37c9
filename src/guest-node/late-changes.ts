import childProcess from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { dirname, resolve, sep } from "node:path";
import { GuestCall } from "../guest/call.js";

/*
 * A call waits for the short timers that its skill left. Such a timer may make no request, and likewise may not change a file with
 * one of Node's synchronous calls or through a child: the rest of its work could come too late, and half of it would land.
 */

type IsChange = (...args: unknown[]) => boolean;
type Original = (...args: unknown[]) => unknown;

const { O_WRONLY, O_RDWR } = fs.constants;

const always: IsChange = () => true;
const opensToWrite: IsChange = (_path, flags) =>
  typeof flags === "number" ? (flags & (O_WRONLY | O_RDWR)) !== 0 : /[wa+]/.test(String(flags ?? ""));
/** The skill's log goes to a pipe. */
const isOpenFile: IsChange = (descriptor) => fs.fstatSync(Number(descriptor)).isFile();

/** The temporary folders that the skill has made for itself. Removing one later is common, and harmless. */
const scratchFolders: string[] = [];
const isNoScratch: IsChange = (path) =>
  !scratchFolders.some((folder) => (resolve(String(path)) + sep).startsWith(folder + sep));

function noteScratch(folder: unknown): unknown {
  if (dirname(String(folder)) === tmpdir()) scratchFolders.push(String(folder));
  return folder;
}

const FILE_CALLS: [names: string, isChange: IsChange][] = [
  ["appendFile chmod copyFile cp fchmod ftruncate link mkdir mkdtemp rename symlink truncate utimes writeFile", always],
  ["open", opensToWrite],
  ["write writev", isOpenFile],
  ["rm rmdir unlink", isNoScratch],
];

function watch(module: object, moduleName: string, name: string, isChange: IsChange): void {
  const apply = (original: Original, self: unknown, args: unknown[]) => {
    const call = GuestCall.current;
    if (!call?.onLateEvent || !isChange(...args)) return Reflect.apply(original, self, args);
    call.awaiting.set(name, { operation: `${moduleName}.${name}`, args: { path: args[0] }, error: new Error() });
    call.onLateEvent();
    throw new Error("The call has ended.");
  };
  Reflect.set(module, name, new Proxy<Original>(Reflect.get(module, name), { apply }));
}

export function watchLateChanges(): void {
  const { mkdtempSync, promises } = fs;
  const { mkdtemp } = promises;
  Reflect.set(fs, "mkdtempSync", (...args: Parameters<typeof mkdtempSync>) => noteScratch(mkdtempSync(...args)));
  Reflect.set(promises, "mkdtemp", (...args: Parameters<typeof mkdtemp>) => mkdtemp(...args).then(noteScratch));
  for (const [names, isChange] of FILE_CALLS)
    for (const name of names.split(" ")) watch(fs, "fs", `${name}Sync`, isChange);
  for (const name of ["execSync", "execFileSync", "spawnSync", "spawn", "fork"])
    watch(childProcess, "child_process", name, always);
}
