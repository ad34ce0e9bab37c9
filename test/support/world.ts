import { spawn } from "node:child_process";
import {
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  realpathSync,
  rmSync,
  writeFileSync,
} from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished } from "vitest";
import { createRuntime } from "../../dist/index.js";
import { fillCache, keepCache } from "./cache.js";

export const CHECKOUT = fileURLToPath(new URL("../..", import.meta.url));
export const BIN = join(CHECKOUT, "dist/skillcell.cjs");

/** A workspace, a home folder and a user's folder of one test's own, all removed when it ends. */
export class World {
  root = realpathSync(mkdtempSync(join(tmpdir(), "skillcell-")));
  workspace = join(this.root, "workspace");
  home = join(this.root, "home");
  user = join(this.root, "user");
  #runtimes = [];
  #shared;

  /** A world that several tests share passes its own `atEnd`, to register what must be cleaned up. */
  constructor(files = {}, atEnd = onTestFinished) {
    this.atEnd = atEnd;
    for (const folder of [this.workspace, this.home, this.user]) mkdirSync(folder);
    this.write(files);
    fillCache(this.home);
    atEnd(async () => {
      await Promise.all(this.#runtimes.map((runtime) => runtime.close()));
      keepCache(this.home);
      rmSync(this.root, { recursive: true, force: true });
    });
  }

  path(name) {
    return resolve(this.workspace, name);
  }

  /** Paths start at the workspace. An object is written as JSON, which is YAML too. */
  write(files) {
    for (const [name, content] of Object.entries(files)) {
      mkdirSync(dirname(this.path(name)), { recursive: true });
      writeFileSync(
        this.path(name),
        typeof content === "string" || content instanceof Uint8Array ? content : JSON.stringify(content, null, 2),
      );
    }
    return this;
  }

  read(name) {
    return readFileSync(this.path(name), "utf8");
  }

  config(settings) {
    return this.write({ "../home/config.yaml": settings });
  }

  /** A TypeScript skill in `skills/`. The code is a whole module if it exports, or else the body of `execute`. */
  skill(name, code, manifest = {}, root = "skills") {
    const module = /\bexports?\b/.test(code) ? code : `export async function execute(input, context) {\n${code}\n}`;
    return this.write({
      [`${root}/${name}/skill.yaml`]: { name, entry: "execute.ts", ...manifest },
      [`${root}/${name}/execute.ts`]: module,
    });
  }

  /** Every file, link and folder under a path, with its content. */
  tree(name = ".") {
    const found = {};
    const visit = (folder, prefix) => {
      for (const item of readdirSync(folder, { withFileTypes: true })) {
        const path = join(folder, item.name);
        found[prefix + item.name] = item.isFile()
          ? readFileSync(path, "latin1")
          : item.isSymbolicLink()
            ? `-> ${readlinkSync(path)}`
            : "/";
        if (item.isDirectory()) visit(path, `${prefix}${item.name}/`);
      }
    };
    visit(this.path(name), "");
    return found;
  }

  async runtime(options = {}) {
    const runtime = await createRuntime({ workspace: this.workspace, home: this.home, ...options });
    this.#runtimes.push(runtime);
    return runtime;
  }

  /** Through the API, on one runtime that lasts for the test. */
  async run(skill, input?, options?) {
    this.#shared ??= this.runtime();
    return (await this.#shared).run(skill, input, options);
  }

  async output(skill, input?, options?) {
    const result = await this.run(skill, input, options);
    expect(result.error).toBeUndefined();
    return result.output;
  }

  async error(skill, input?, options?) {
    const result = await this.run(skill, input, options);
    expect(result).toMatchObject({ ok: false });
    return result.error;
  }

  env(more = {}) {
    return { ...process.env, HOME: this.user, SKILLCELL_HOME: this.home, ...more };
  }

  /** Starts the real command. Without `stdin`, standard input stays open and is never written. */
  start(args, { stdin = undefined, env = {}, cwd = "." } = {}) {
    const child = spawn(process.execPath, [BIN, ...args], { cwd: this.path(cwd), env: this.env(env) });
    child.stdin.on("error", () => child.stdin.destroy());
    if (stdin !== undefined) child.stdin.end(stdin);
    const seen = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (seen[name] += text));
    const done = new Promise((settle) => child.on("close", (status) => settle({ status, ...seen })));
    return { child, seen, done };
  }

  cli(args, options?) {
    return this.start(args, options).done;
  }

  /** The command's `--json` answer, with its exit status. */
  async json(args, options?) {
    const { status, stdout } = await this.cli([args[0], "--json", ...args.slice(1)], options);
    return { status, ...JSON.parse(stdout) };
  }
}
