import { isRecord } from "../../contract/json.js";
import type { Loader } from "../../contract/messages.js";
import { START_EXPORT, type WasmCall, type WasmSetup } from "../../contract/wasm.js";
import { importBindings } from "./bindings.js";
import { encoder } from "./bytes.js";
import { type Modules, type RunCall, serve } from "./serve.js";
import type { Session } from "./session.js";
import { componentImports } from "./wasip2/imports.js";

type Exports = Record<string, { run(): Promise<void> }> & { execute?(input: string): Promise<unknown> };

async function runExport(exports: Exports, session: Session): Promise<void> {
  let output: unknown;
  try {
    const command = Object.keys(exports).find((name) => name.startsWith("wasi:cli/run@")) ?? "";
    if (!exports.execute) return await exports[command]?.run();
    output = await exports.execute(session.call.json);
  } catch (thrown) {
    // A `result`'s error value is thrown unwrapped, and a trap is thrown as an `Error`.
    if (thrown instanceof Error) throw thrown;
    if (typeof thrown === "string" || isRecord(thrown))
      session.fail(isRecord(thrown) ? JSON.stringify(thrown) : thrown);
    session.stop({ how: "exit", status: 1 });
  }
  if (typeof output !== "string") session.stop({ how: "not-text", message: "is not a string" });
  session.answer(encoder.encode(output));
}

async function link(modules: Modules, script: string | undefined): Promise<RunCall> {
  const make = await importBindings<Exports>(script);
  return async (session, instantiate) => {
    const exports = await make(
      (name) => modules[name],
      componentImports(session),
      (module, imports) => {
        const instance = instantiate(module, imports);
        (instance.exports[START_EXPORT] as (() => void) | undefined)?.();
        return instance;
      },
    );
    await runExport(exports, session);
  };
}

export const load: Loader<WasmSetup, WasmCall> = (setup, ask) =>
  serve(setup, ask, (modules) => link(modules, setup.script));
