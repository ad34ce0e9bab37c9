import { execFile } from "node:child_process";
import { existsSync, mkdtempSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { tmpdir, userInfo } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { componentEmbed, componentNew, parse } from "@bytecodealliance/jco-transpile/wasm-tools";
import { needs } from "../../support/processes.js";
import { CHECKOUT } from "../../support/world.js";

const run = promisify(execFile);
const GUESTS = join(CHECKOUT, "test/runners/wasm/guests");
const built = new Map();

/** The binary form of a module or component in the text format. */
export const wat = parse;

/** Runs a compiler once for each test file. `command` is given the path to write to. */
function compile(name, command) {
  async function build() {
    const folder = mkdtempSync(join(tmpdir(), "skillcell-guest-"));
    try {
      const [program, ...args] = command(join(folder, "out.wasm"));
      await run(program, args, { cwd: CHECKOUT });
      return readFileSync(join(folder, "out.wasm"));
    } finally {
      rmSync(folder, { recursive: true });
    }
  }
  if (!built.has(name)) built.set(name, build());
  return built.get(name);
}

function assemblyScript(name, ...flags) {
  const asc = [process.execPath, "node_modules/assemblyscript/bin/asc.js"];
  return compile(name, (out) => [
    ...asc,
    `test/runners/wasm/guests/${name}`,
    "-o",
    out,
    "--transform",
    "./templates/wasm/json-transform.js",
    ...flags,
  ]);
}

/** The confinement suite's subject, as a WASI command. */
export function commandSubject() {
  return assemblyScript("command.ts", "--config", "node_modules/@assemblyscript/wasi-shim/asconfig.json");
}

export async function component(binary, witSource) {
  return componentNew(await componentEmbed({ binary, witSource }));
}

/** The confinement suite's subject, as a component. */
export async function componentSubject() {
  const core = await assemblyScript("component.ts", "--runtime", "stub", "--use", "abort=");
  return component(core, readFileSync(join(GUESTS, "component.wit"), "utf8"));
}

export function clang(name) {
  return compile(name, (out) => ["clang", "--target=wasm32-wasi", "-O1", join(GUESTS, name), "-o", out]);
}

export async function rust(context, name, target) {
  needs(context, "rustc");
  // Tests have a home folder of their own, and the toolchain is in the user's.
  process.env.RUSTUP_HOME ??= join(userInfo().homedir, ".rustup");
  const { stdout } = await run("rustc", ["--print", "target-libdir", "--target", target]);
  if (!existsSync(stdout.trim())) context.skip(`needs \`rustup target add ${target}\``);
  const flags = ["--edition", "2021", "--target", target, "-C", "strip=symbols"];
  return compile(`${name} ${target}`, (out) => ["rustc", ...flags, join(GUESTS, name), "-o", out]);
}

export function install(world, name, bytes, manifest = {}) {
  return world.write({
    [`skills/${name}/skill.yaml`]: { name, entry: "skill.wasm", ...manifest },
    [`skills/${name}/skill.wasm`]: bytes,
  });
}

/** Runs a folder's `npm run build`, with the checkout's packages. */
export async function npmBuild(folder) {
  symlinkSync(join(CHECKOUT, "node_modules"), join(folder, "node_modules"));
  await run("npm", ["run", "build", "--no-update-notifier"], { cwd: folder });
}
