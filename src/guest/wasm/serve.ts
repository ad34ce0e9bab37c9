import type { Ask, Loaded } from "../../contract/messages.js";
import {
  PAGE_BYTES,
  PAGES_EXPORT,
  type WasmCall,
  type WasmCode,
  type WasmFailure,
  type WasmSetup,
} from "../../contract/wasm.js";
import { Session } from "./session.js";

/*
 * Runs WebAssembly inside a cell. `module.ts` links a core module to WASI 0.1 (`wasip1/`), and `component.ts` links a
 * transpiled component to WASI 0.2 (`wasip2/`). Both use `serve` below. Their file and HTTP imports are ordinary
 * requests to the host, and JavaScript Promise Integration suspends the module while it waits for a reply.
 */

const OUT_OF_MEMORY = /out of memory|could not allocate|allocation failed/i;

export type Modules = Record<string, WebAssembly.Module>;
export type Instantiate = (module: WebAssembly.Module, imports?: WebAssembly.Imports) => WebAssembly.Instance;
/** Runs one call. Every instance must be created with `instantiate`, which applies the memory limit. */
export type RunCall = (session: Session, instantiate: Instantiate) => Promise<void>;

export function compile({ modules }: WasmCode): Modules {
  const entries = Object.entries(modules);
  return Object.fromEntries(entries.map(([name, bytes]) => [name, new WebAssembly.Module(bytes as BufferSource)]));
}

function messageOf(thrown: unknown): string {
  return thrown instanceof Error ? thrown.message : "it threw an exception";
}

function unloadable(error: Error): Loaded<WasmCall> {
  const message = error.message.replace(/^WebAssembly\.\w+\(\): /, "");
  const failure: WasmFailure = { how: "unloadable", message, stdout: "", stderr: "" };
  return { execute: () => failure, isSpent: () => true };
}

/** Compiles once, and gives each call a session and instances of its own. */
export async function serve(
  setup: WasmSetup,
  ask: Ask,
  link: (modules: Modules) => RunCall | Promise<RunCall>,
): Promise<Loaded<WasmCall>> {
  let run: RunCall;
  try {
    run = await link(compile(setup));
  } catch (error) {
    if (error instanceof WebAssembly.CompileError) return unloadable(error);
    throw error;
  }
  const { preopens } = setup;
  let isSpent = false;
  return {
    isSpent: () => isSpent,
    async execute(call, context) {
      const session = new Session({ preopens }, call, context, ask);
      const made: WebAssembly.Exports[] = [];
      const pagesOf = (exports: WebAssembly.Exports) => exports[PAGES_EXPORT] as WebAssembly.Global | undefined;
      try {
        await run(session, (module, imports) => {
          const instance = new WebAssembly.Instance(module, imports);
          const pages = pagesOf(instance.exports);
          if (pages) pages.value = BigInt(Math.floor(call.memoryLimit / PAGE_BYTES));
          made.push(instance.exports);
          return instance;
        });
      } catch (thrown) {
        const hasOutgrown = made.some((exports) => pagesOf(exports)?.value === -1n);
        const isExhausted = hasOutgrown || (thrown instanceof RangeError && OUT_OF_MEMORY.test(thrown.message));
        session.note(isExhausted ? { how: "memory" } : { how: "trap", message: messageOf(thrown) });
      }
      // Garbage collection cannot be forced, and a large dead instance would count against the next call's memory.
      isSpent = made.some(
        ({ memory }) => memory instanceof WebAssembly.Memory && memory.buffer.byteLength > call.memoryLimit / 4,
      );
      return session.finish();
    },
  };
}
