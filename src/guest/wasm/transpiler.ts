import type { Loader } from "../../contract/messages.js";
import type { Transpiled, WasmCode } from "../../contract/wasm.js";
import { importBindings } from "./bindings.js";
import { decoder } from "./bytes.js";
import { compile } from "./serve.js";
import { Session } from "./session.js";
import { componentImports, WAITING_IMPORTS } from "./wasip2/imports.js";

interface Generated {
  files: [name: string, content: Uint8Array][];
  imports: string[];
  exports: [name: string, kind: string][];
}

/** The transpiler is itself a transpiled component. */
interface Bindgen {
  generate(component: Uint8Array, options: object): Generated;
}

const OPTIONS = {
  name: "component",
  map: [],
  instantiation: { tag: "async" },
  asyncMode: { tag: "jspi", val: { imports: WAITING_IMPORTS, exports: ["wasi:cli/run#run", "execute"] } },
  asyncImportsMayReturnSync: true,
  emitConditionalSuspendingWasm: true,
  noComponentErrorWrapping: true,
  nominalResources: true,
  noNodejsCompat: true,
  noTypescript: true,
  multiMemory: true,
  bindgenEnableWasmExnref: true,
  base64Cutoff: 0,
};

function toTranspiled({ files, imports, exports }: Generated): Transpiled {
  const cores = files.filter(([name]) => name.endsWith(".wasm"));
  return {
    script: decoder.decode(files.find(([name]) => name.endsWith(".js"))?.[1]),
    modules: Object.fromEntries(cores.map(([name, bytes]) => [name, bytes.toBase64()])),
    imports,
    exports: exports.map(([name]) => name),
  };
}

export const load: Loader<WasmCode, Uint8Array> = async (code, ask) => {
  const [modules, make] = [compile(code), await importBindings<Bindgen>(code.script)];
  return {
    isSpent: () => true,
    async execute(component, context) {
      const call = { args: [], json: "", outputLimit: 0, memoryLimit: 0 };
      const session = new Session({ preopens: [] }, call, context, ask);
      const bindgen = await make((name) => modules[name], componentImports(session));
      return toTranspiled(bindgen.generate(component, OPTIONS));
    },
  };
};
