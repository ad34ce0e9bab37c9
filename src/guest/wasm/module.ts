import type { Loader } from "../../contract/messages.js";
import { START_EXPORT, type WasmCall, type WasmSetup } from "../../contract/wasm.js";
import { FILE_ERRORS, FileError } from "./file-error.js";
import { IMPORTS } from "./imports.js";
import { Memory } from "./memory.js";
import type { Import, Process } from "./process.js";
import { type RunCall, serve } from "./serve.js";
import { Descriptors } from "./wasip1/descriptors.js";

let running: Process | undefined;

function errnoOf(error: unknown): number {
  if (error instanceof FileError) return FILE_ERRORS[error.errno][0];
  throw error;
}

/**
 * Binds an import to the running instance. Returning nothing means success, because WebAssembly reads `undefined` as
 * zero.
 */
function bind(work: Import): WebAssembly.ImportValue {
  function bound(...args: (number | bigint)[]): unknown {
    const unsigned = args.map((arg) => (typeof arg === "number" ? arg >>> 0 : arg));
    try {
      const result = work(running as Process, ...(unsigned as never[]));
      return result instanceof Promise ? result.catch(errnoOf) : result;
    } catch (error) {
      return errnoOf(error);
    }
  }
  return work.constructor.name === "AsyncFunction" ? new WebAssembly.Suspending(bound) : bound;
}

async function callIfExported(exported: WebAssembly.ExportValue | undefined): Promise<void> {
  if (typeof exported === "function") await WebAssembly.promising(exported)();
}

async function runInstance({ session, memory }: Process, exports: WebAssembly.Exports): Promise<void> {
  await callIfExported(exports[START_EXPORT]);
  if (typeof exports.handle_input !== "function") return callIfExported(exports._start);
  await callIfExported(exports._initialize ?? exports._start).catch((error: unknown) => {
    if (!session.resume()) throw error;
  });
  const input = await memory.place(session.input);
  const output = await WebAssembly.promising(exports.handle_input)(input, session.input.length);
  session.answer(memory.terminated(output >>> 0));
}

function link(main: WebAssembly.Module): RunCall {
  const imports: WebAssembly.Imports = {};
  for (const { module, name } of WebAssembly.Module.imports(main))
    imports[module] = { ...imports[module], [name]: bind(IMPORTS[module]?.[name] as Import) };
  return async (session, instantiate) => {
    const { exports } = instantiate(main, imports);
    running = { session, memory: new Memory(exports), descriptors: new Descriptors(session) };
    try {
      await runInstance(running, exports);
    } finally {
      running = undefined;
    }
  };
}

export const load: Loader<WasmSetup, WasmCall> = (setup, ask) =>
  serve(setup, ask, ({ main }) => link(main as WebAssembly.Module));
