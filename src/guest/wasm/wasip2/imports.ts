import type { COMPONENT_IMPORTS } from "../../../contract/wasm.js";
import { randomBytes } from "../bytes.js";
import { monotonicNs, RESOLUTION_NS, sleepUntil, wallNs } from "../clock.js";
import { FileError } from "../file-error.js";
import type { Session } from "../session.js";
import { Descriptor, DirectoryEntryStream, datetime } from "./filesystem.js";
import { HTTP_TYPES, handle } from "./http.js";
import { Pollable, poll } from "./poll.js";
import { InputStream, IoError, OutputStream } from "./streams.js";

export type ComponentImports = Record<(typeof COMPONENT_IMPORTS)[number], object>;

function methods(resource: string, names: string): string[] {
  return names.split(" ").map((name) => `${resource}.${name}`);
}

/** The imports that may return a promise. The transpiler needs this list to suspend the component at them. */
export const WAITING_IMPORTS = [
  "wasi:io/poll#poll",
  ...methods("wasi:io/poll#[method]pollable", "ready block"),
  ...methods("wasi:io/streams#[method]input-stream", "blocking-read blocking-skip"),
  ...methods("wasi:io/streams#[method]output-stream", "write write-zeroes splice blocking-splice"),
  ...methods("wasi:io/streams#[method]output-stream", "blocking-write-and-flush blocking-write-zeroes-and-flush"),
  ...methods("wasi:filesystem/types#[method]descriptor", "read write sync sync-data set-size stat stat-at open-at"),
  ...methods("wasi:filesystem/types#[method]descriptor", "read-directory create-directory-at remove-directory-at"),
  ...methods("wasi:filesystem/types#[method]descriptor", "readlink-at rename-at unlink-file-at link-at symlink-at"),
  ...methods("wasi:filesystem/types#[method]descriptor", "set-times set-times-at metadata-hash-at"),
];

/** No stream is a terminal, so this class is never instantiated. */
class Terminal {}

function alarm(instant: bigint): Pollable {
  let sleeping: Promise<void> | undefined;
  return new Pollable(
    () => monotonicNs() >= instant,
    () => (sleeping ??= sleepUntil(instant)),
  );
}

const getBytes = (length: bigint): Uint8Array => randomBytes(Number(length));
const getU64 = (): bigint => new DataView(randomBytes(8).buffer).getBigUint64(0);

export function componentImports(session: Session): ComponentImports {
  const { setup, files, context } = session;
  const exitWithCode = (status: number) => session.stop({ how: "exit", status });
  return {
    "wasi:cli/environment": {
      getEnvironment: () => Object.entries(context.env),
      getArguments: () => session.call.args,
      initialCwd: () => ".",
    },
    "wasi:cli/exit": { exit: ({ tag }: { tag: string }) => exitWithCode(tag === "ok" ? 0 : 1), exitWithCode },
    "wasi:cli/stdin": { getStdin: () => new InputStream((most) => session.readStdin(most)) },
    "wasi:cli/stdout": { getStdout: () => new OutputStream((bytes) => session.writeStdout(bytes)) },
    "wasi:cli/stderr": { getStderr: () => new OutputStream((bytes) => session.writeStderr(bytes)) },
    "wasi:cli/terminal-input": { TerminalInput: Terminal },
    "wasi:cli/terminal-output": { TerminalOutput: Terminal },
    "wasi:cli/terminal-stdin": { getTerminalStdin: () => undefined },
    "wasi:cli/terminal-stdout": { getTerminalStdout: () => undefined },
    "wasi:cli/terminal-stderr": { getTerminalStderr: () => undefined },
    "wasi:clocks/monotonic-clock": {
      now: monotonicNs,
      resolution: () => RESOLUTION_NS,
      subscribeInstant: alarm,
      subscribeDuration: (duration: bigint) => alarm(monotonicNs() + duration),
    },
    "wasi:clocks/wall-clock": { now: () => datetime(wallNs()), resolution: () => datetime(RESOLUTION_NS) },
    "wasi:filesystem/preopens": {
      getDirectories: () =>
        setup.preopens.map(({ name, path }) => [new Descriptor(files, { path, isPreopen: true }), name]),
    },
    "wasi:filesystem/types": {
      Descriptor,
      DirectoryEntryStream,
      filesystemErrorCode: ({ cause }: IoError) => (cause instanceof FileError ? cause.payload : undefined),
    },
    "wasi:http/outgoing-handler": { handle },
    "wasi:http/types": HTTP_TYPES,
    "wasi:io/error": { Error: IoError },
    "wasi:io/poll": { Pollable, poll },
    "wasi:io/streams": { InputStream, OutputStream },
    "wasi:random/random": { getRandomBytes: getBytes, getRandomU64: getU64 },
    "wasi:random/insecure": { getInsecureRandomBytes: getBytes, getInsecureRandomU64: getU64 },
    "wasi:random/insecure-seed": { insecureSeed: () => [getU64(), getU64()] },
  };
}
