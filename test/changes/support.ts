import { lstatSync, readdirSync, readFileSync, readlinkSync } from "node:fs";
import { join } from "node:path";
import { needsOverlay } from "../runners/exec/support.js";
import { needs } from "../support/processes.js";
import { World } from "../support/world.js";

/** Every entry under a folder, with its mode and its content. */
export function fullTree(folder, prefix = "", found = {}) {
  for (const name of readdirSync(folder)) {
    const path = join(folder, name);
    const stats = lstatSync(path);
    const mode = (stats.mode & 0o7777).toString(8);
    found[prefix + name] = stats.isSymbolicLink()
      ? `-> ${readlinkSync(path)}`
      : `${mode} ${stats.isFile() ? readFileSync(path, "latin1") : "/"}`;
    if (stats.isDirectory()) fullTree(path, `${prefix}${name}/`, found);
  }
  return found;
}

/*
 * The skill `editor`, once for a cell and once for a jail. It takes `steps`, each an array: `["append", path, text]`,
 * `["write", path, text]`, `["remove", path]`, `["say", text]`, `["sleep", seconds]` or `["fail"]`.
 */
const CELL = `const { fs } = context;
for (const [act, path, text] of input.steps) {
  if (act === "append") await fs.writeFile(path, (await fs.readFile(path, "utf8")) + text);
  if (act === "write") await fs.writeFile(path, text);
  if (act === "remove") await fs.remove(path);
  if (act === "say") context.log.info(path);
  if (act === "sleep") await new Promise((wake) => setTimeout(wake, path * 1000));
  if (act === "fail") throw new Error("halfway");
}
return null;`;
const JAIL = `import json, os, shutil, sys, time
for act, *args in json.load(sys.stdin)["steps"]:
    if act == "append": args[1] = open(args[0]).read() + args[1]
    if act in ("append", "write"):
        os.makedirs(os.path.dirname(args[0]) or ".", exist_ok=True)
        with open(args[0], "w") as file: file.write(args[1])
    if act == "remove": (shutil.rmtree if os.path.isdir(args[0]) else os.remove)(args[0])
    if act == "say": print(args[0], file=sys.stderr)
    if act == "sleep": time.sleep(args[0])
    if act == "fail": raise RuntimeError("halfway")`;

export class EditorWorld extends World {
  constructor(kind, files = {}, manifest = {}) {
    super(files);
    const keys = { permissions: ["fs-write"], ...manifest };
    if (kind === "cell") this.skill("editor", CELL, keys);
    else
      this.write({
        "skills/editor/main.py": JAIL,
        "skills/editor/skill.yaml": { command: ["python3", "{{ skill.dir }}/main.py"], ...keys },
      });
  }

  edit(steps, options = {}) {
    return this.run("editor", { steps }, { yes: true, ...options });
  }
}

export function editorWorld(context, kind, files?, manifest?) {
  if (kind === "jail") {
    needsOverlay(context);
    needs(context, "python3");
  }
  return new EditorWorld(kind, files, manifest);
}
