import { readFileSync } from "node:fs";
import { join, sep } from "node:path";
import { Cancellation } from "../../contract/cancellation.js";
import type { Action } from "../../contract/contract.js";
import { SkillcellError } from "../../contract/errors.js";
import { limitExceeded } from "../../contract/limits.js";
import { isFilePermission } from "../../contract/permission.js";
import type { WasmCall, WasmSetup } from "../../contract/wasm.js";
import { builtFile } from "../../disk/installation.js";
import { isInside, statOf } from "../../disk/paths.js";
import type { Grant } from "../../policy/grant.js";
import { cellJob } from "../cell-job.js";
import { compileArguments } from "../process/arguments.js";
import type { Facilities, Program, Runner, Subject } from "../runner.js";
import { type Executable, loadEntry, type WasmBody } from "./load.js";
import { outputOf } from "./outcome.js";

function checkFitsCell({ body, isolation = "cell" }: Action): void {
  if ((body as WasmBody).protocol === "jsonrpc") {
    throw new SkillcellError("incompatible", "WebAssembly starts anew for each call, so it cannot speak `jsonrpc`.", {
      hint: "Use `protocol: json` or `protocol: text`.",
    });
  }
  if (isolation === "cell") return;
  throw new SkillcellError("incompatible", `WebAssembly runs in a cell, and not with \`isolation: ${isolation}\`.`, {
    hint: "Remove `isolation` from the manifest.",
  });
}

/**
 * Returns the folders to preopen: the current folder as `.`, the granted absolute paths, and the current folder again as
 * `/`, which is where many programs look for it. WASI's C library treats `/a` and `a` as one path, so `/a` is left out if
 * the current folder contains `a`.
 */
function preopensOf({ workspace, cwd, permissions }: Grant): WasmSetup["preopens"] {
  const granted = permissions.filter(isFilePermission).map(({ target = workspace }) => target);
  const roots = new Set(granted.map((root) => (isInside(workspace, root) ? workspace : root)));
  const absolute = [...roots].filter((root) => !statOf(join(cwd, root)));
  const paths = [".", ...absolute.map((root) => root.replaceAll(sep, "/"))];
  return [...paths.map((path) => ({ name: path, path })), ...(paths.includes("/") ? [] : [{ name: "/", path: "." }])];
}

async function inCell(
  { skill, action }: Subject,
  { modules, script, initialBytes }: Executable,
  { cells }: Facilities,
): Promise<Program> {
  const code = readFileSync(builtFile(script === undefined ? "guest-module.js" : "guest-component.js"), "utf8");
  const { name, version } = skill.contract;
  const { args: templates } = action.body as WasmBody;
  const render = templates && (await compileArguments(templates));
  const argsFor = (input: unknown) =>
    render?.({ skill: { dir: skill.path, name, version }, input }) ?? (action.name === undefined ? [] : [action.name]);
  return async (execution) => {
    const { input, grant, sandboxKey, limits } = execution;
    if (initialBytes > limits.memory) throw limitExceeded("memory", limits);
    const setup = (): WasmSetup => ({ modules, script, preopens: preopensOf(grant) });
    const call: WasmCall = {
      args: [name, ...argsFor(input)],
      json: JSON.stringify(input),
      outputLimit: limits.output,
      memoryLimit: limits.memory,
    };
    const job = { ...cellJob({ ...execution, input: call }, code, undefined), setup };
    return outputOf(await cells.run(sandboxKey, job), action.body as WasmBody, limits);
  };
}

export const wasmRunner: Runner = {
  async check(subject, facilities) {
    checkFitsCell(subject.action);
    await loadEntry(subject, facilities, { cancellation: new Cancellation(), announce: () => undefined });
  },

  async prepare(subject, facilities, preparation) {
    checkFitsCell(subject.action);
    return inCell(subject, await loadEntry(subject, facilities, preparation), facilities);
  },
};
