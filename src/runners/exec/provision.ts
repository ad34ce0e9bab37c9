import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { describeProblem } from "../../contract/problem.js";
import { sha256 } from "../../disk/files.js";
import { problemsOf } from "../../packages/dependencies/declarations.js";
import { installOnce } from "../../packages/dependencies/installer.js";
import type { Part, Provision, Request } from "./provision-types.js";
import type { Shims } from "./shims.js";

/** The empty marker file lets a shim tell a folder of shims from a real program's. */
export function writeShims(shims: Shims, home: string): Promise<string> {
  const key = sha256(JSON.stringify([...shims])).slice(0, 32);
  return installOnce(join(home, "dependencies", "shims", key), async (staging) => {
    mkdirSync(staging, { recursive: true, mode: 0o700 });
    writeFileSync(join(staging, ".skillcell-shims"), "");
    for (const [name, script] of shims) writeFileSync(join(staging, name), `#!/bin/sh\n${script}\n`, { mode: 0o755 });
  });
}

/** Installs the selected sets. */
export async function provide(request: Request): Promise<Provision> {
  const { selection, facilities } = request;
  const parts: (Part | undefined)[] = [];
  if (selection.python.length > 0 || (selection.usesPython && selection.usesUv))
    parts.push(await (await import("./python-packages.js")).providePython(request));
  if (selection.usesNode) parts.push(await (await import("./node-packages.js")).provideNode(request));
  const shims: Shims = new Map(parts.flatMap((part) => [...(part?.shims ?? [])]));
  const bins = shims.size > 0 ? [await writeShims(shims, facilities.home)] : [];
  const problems = problemsOf(selection).map((problem) => `Left out: ${describeProblem(problem)}`);
  const notes = [...new Set([...problems, ...parts.flatMap((part) => part?.notes ?? [])])];
  return {
    env: Object.assign({}, ...parts.map((part) => part?.env)),
    bins,
    readable: [...new Set([...bins, ...parts.flatMap((part) => part?.readable ?? [])])],
    mounts: parts.flatMap((part) => part?.mounts ?? []),
    notes,
  };
}
