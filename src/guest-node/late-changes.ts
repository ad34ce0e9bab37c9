import childProcess from "node:child_process";
import fs from "node:fs";
import { tmpdir } from "node:os";
import { resolve, sep } from "node:path";
import { GuestCall } from "../guest/call.js";

/*
 * A call waits for the short timers that its skill left. Such a timer may make no request, and likewise may not change a file with
 * one of Node's synchronous calls: the rest of its work could come too late, and half of it would land.
 */

type IsChange = (...args: unknown[]) => boolean;
type Original = (...args: unknown[]) => unknown;

const { O_WRONLY, O_RDWR } = fs.constants;

const always: IsChange = () => true;
const opensToWrite: IsChange = (_path, flags) =>
  typeof flags === "number" ? (flags & (O_WRONLY | O_RDWR)) !== 0 : /[wa+]/.test(String(flags ?? ""));
/** The skill's log goes to a pipe. */
const isOpenFile: IsChange = (descriptor) => fs.fstatSync(Number(descriptor)).isFile();

/** Removing a scratch file later is common, and harmless. */
const isNoScratch: IsChange = (path) => {
  const isUnder = (folder: string) => resolve(String(path)).startsWith(folder + sep);
  return !isUnder(tmpdir()) || isUnder(process.cwd());
};

const FILE_CALLS: [names: string, isChange: IsChange][] = [
  ["appendFile chmod copyFile cp fchmod ftruncate link mkdir rename symlink truncate utimes writeFile", always],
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
  for (const [names, isChange] of FILE_CALLS)
    for (const name of names.split(" ")) watch(fs, "fs", `${name}Sync`, isChange);
  for (const name of ["execSync", "execFileSync", "spawnSync"]) watch(childProcess, "child_process", name, always);
}
