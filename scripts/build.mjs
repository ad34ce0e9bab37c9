import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  rmSync,
  statSync,
  writeFileSync,
} from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import { AS_COMMON_JS, PRELUDE, writeCommandParts } from "./build-command.mjs";
import { WORKFLOW_LIBRARIES, wrapWorkflows } from "./build-workflows.mjs";
import { buildConsole } from "./console/build.mjs";
import { importSource } from "./import-source.mjs";
import { writeNotices } from "./notices.mjs";

process.chdir(fileURLToPath(new URL("..", import.meta.url)));
const manifest = JSON.parse(readFileSync("package.json", "utf8"));
const temporal = manifest.peerDependencies["@temporalio/worker"];
const inputs = [...WORKFLOW_LIBRARIES];

function buildId() {
  const hash = createHash("sha256").update(JSON.stringify(manifest));
  if (existsSync("package-lock.json")) hash.update(readFileSync("package-lock.json"));
  for (const folder of ["src", "skills", "scripts"]) {
    for (const name of readdirSync(folder, { recursive: true }).sort())
      if (statSync(join(folder, name)).isFile()) hash.update(name).update(readFileSync(join(folder, name)));
  }
  return hash.digest("hex").slice(0, 16);
}

async function bundle(options) {
  const { metafile, outputFiles } = await build({
    bundle: true,
    metafile: true,
    logLevel: "warning",
    legalComments: "none",
    ...options,
  });
  inputs.push(...Object.keys(metafile.inputs));
  return outputFiles;
}

const SEATBELT_PROFILE = "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";

const host = {
  platform: "node",
  target: "node20.19",
  alias: {
    // Its main file is UMD, whose `require` calls a bundler cannot follow.
    "jsonc-parser": "jsonc-parser/lib/esm/main.js",
    // This one module of sandbox-runtime is bundled, because Node before 22.12 cannot `require` an ES module.
    [SEATBELT_PROFILE]: `./node_modules/${SEATBELT_PROFILE}`,
  },
  external: [
    ...Object.keys(manifest.dependencies),
    ...Object.keys(manifest.peerDependencies).filter((name) => name !== "ai"),
  ],
  define: {
    "BUILD.version": JSON.stringify(manifest.version),
    "BUILD.id": JSON.stringify(buildId()),
    "BUILD.deno": JSON.stringify(manifest.dependencies.deno),
    "BUILD.temporal": JSON.stringify(temporal),
  },
};

/**
 * Large packages that few runs need. Each is bundled into its own file, which is read on first use. The files are
 * CommonJS, so `await import()` returns only `default`.
 */
const APART = [
  "undici",
  "re2js",
  "npm-registry-fetch",
  "npm-pick-manifest",
  "tar",
  "yauzl",
  "nodemailer",
  "@ai-sdk/anthropic",
  "@ai-sdk/openai",
  "@ai-sdk/openai-compatible",
];

const apartFile = (name) => `package-${name.replace("@", "").replace("/", "-")}.cjs`;

function buildApart(name) {
  const stdin = { contents: `module.exports = require(${JSON.stringify(name)});`, resolveDir: "." };
  return bundle({ ...host, stdin, outfile: `dist/${apartFile(name)}`, format: "cjs" });
}

const requireApart = {
  name: "apart",
  setup({ onResolve, onLoad }) {
    onResolve({ filter: new RegExp(`^(?:${APART.join("|")})$`) }, ({ path }) => ({ path, namespace: "apart" }));
    onResolve({ filter: /./, namespace: "apart" }, ({ path }) => ({ path, external: true }));
    onLoad({ filter: /./, namespace: "apart" }, ({ path }) => ({
      contents: `module.exports = require("./${apartFile(path)}");`,
    }));
  },
};

/** Split, so that a library is loaded only when it is first needed. */
function buildLibrary() {
  return bundle({
    ...host,
    entryPoints: { index: "src/index.ts", testing: "src/testing/index.ts" },
    outdir: "dist",
    format: "esm",
    splitting: true,
    plugins: [requireApart],
    banner: {
      js: 'import { createRequire as requireFrom } from "node:module"; const require = requireFrom(import.meta.url);',
    },
  });
}

/** The adapters use the importing program's copy of each framework, not the copy that Skillcell bundles. */
function buildAdapters() {
  const entryPoints = ["langchain", "ai-sdk"].map((name) => `src/transports/adapters/${name}.ts`);
  return bundle({ ...host, entryPoints, outdir: "dist", format: "esm", packages: "external" });
}

/** The command is split like the library, so that it reads only the code that it uses. */
async function buildCommand() {
  const define = { ...host.define, "import.meta.url": "moduleUrl" };
  const parts = await bundle({
    ...host,
    define,
    entryPoints: { command: "src/cli/main.ts" },
    outdir: "dist",
    chunkNames: "command-[name]-[hash]",
    format: "esm",
    splitting: true,
    plugins: [requireApart],
    write: false,
  });
  await writeCommandParts(parts, host.target);
  await bundle({
    ...host,
    ...AS_COMMON_JS,
    define,
    entryPoints: ["src/cli/bin.ts"],
    outfile: "dist/skillcell.cjs",
    banner: { js: `#!/usr/bin/env node\n${PRELUDE}` },
  });
  chmodSync("dist/skillcell.cjs", 0o755);
}

/**
 * The guard's hook starts before every shell command of an agent, so it is a bundle of its own. The parsers and all that only a
 * rerouted line needs are separate files, which load on first use.
 */
async function buildHook() {
  const options = { ...host, ...AS_COMMON_JS, minify: true, lineLimit: 200 };
  const parts = {
    unbash: "shell",
    "jsonc-parser": "jsonc",
    "smol-toml": "toml",
    "../catalog/workspace.js": "workspace",
  };
  const apart = {
    name: "hook parts",
    setup({ onResolve, onLoad }) {
      onResolve({ filter: /./ }, ({ path, namespace }) => {
        if (namespace === "part") return { path, external: true };
        return Object.hasOwn(parts, path) ? { path: parts[path], namespace: "part" } : undefined;
      });
      // The shell parser is imported statically, since a line is walked synchronously.
      onLoad({ filter: /./, namespace: "part" }, ({ path }) => ({
        contents:
          path === "shell"
            ? ["parse", "forEachChild"]
                .map((name) => `export const ${name} = (...args) => require("./hook-shell.cjs").${name}(...args);`)
                .join("")
            : `module.exports = require("./hook-${path}.cjs");`,
      }));
    },
  };
  await bundle({
    ...options,
    entryPoints: ["src/guard/hook-main.ts"],
    outfile: "dist/hook-main.cjs",
    plugins: [apart],
  });
  await bundle({ ...options, entryPoints: ["src/guard/hook-bin.ts"], outfile: "dist/hook.cjs" });
  for (const [name, part] of Object.entries(parts)) {
    const stdin = { contents: `export * from ${JSON.stringify(name)};`, resolveDir: "src/guard" };
    await bundle({
      ...options,
      stdin,
      outfile: `dist/hook-${part}.cjs`,
      define: { ...host.define, "import.meta.url": "undefined" },
    });
  }
}

function buildGuest() {
  return bundle({ entryPoints: ["src/guest/main.ts"], outfile: "dist/guest.js", format: "esm", platform: "neutral" });
}

function buildTelemetry() {
  const define = { ...host.define, "import.meta.url": "undefined" };
  return bundle({
    ...host,
    define,
    entryPoints: ["src/history/telemetry/exporter-main.ts"],
    outfile: "dist/telemetry.cjs",
    format: "cjs",
    mainFields: ["module", "main"],
  });
}

function buildStats() {
  return bundle({
    ...host,
    entryPoints: ["src/transports/http/stats-main.ts"],
    outfile: "dist/stats.js",
    format: "esm",
  });
}

/** The interpreter, as Temporal's isolate runs it. */
async function buildWorkflows() {
  const options = { format: "esm", platform: "browser", external: ["@temporalio/*"], write: false };
  const codeOf = async (name) =>
    (await bundle({ ...options, entryPoints: [`src/transports/temporal/isolate/${name}.ts`] }))[0].text;
  const parts = { workflows: await codeOf("workflows"), converter: await codeOf("converter") };
  mkdirSync("dist", { recursive: true });
  await wrapWorkflows(parts, temporal, "dist/temporal-workflows.js");
}

/** Builds the scripts that run inside a jail, and the launcher for `sandbox-runtime`. */
async function buildJailParts() {
  await bundle({
    ...host,
    entryPoints: {
      bridge: "src/guest-node/bridge.ts",
      guest: "src/guest-node/main.ts",
      "use-proxy": "src/guest-node/use-proxy.ts",
    },
    external: ["../package-undici.cjs"],
    inject: ["src/guest-node/deno-shim.ts"],
    outdir: "dist/jail",
    outExtension: { ".js": ".cjs" },
    format: "cjs",
  });
  await bundle({
    ...host,
    entryPoints: ["src/sandbox/jail/backends/seatbelt-main.ts"],
    outfile: "dist/jail/seatbelt.js",
    format: "esm",
  });
  writeFileSync("dist/jail/hosts", "127.0.0.1 localhost skillcell\n::1 localhost\n");
  writeFileSync("dist/jail/empty", "");
}

/** The WebAssembly runtimes are separate files, so that other cells start without them. */
function buildWasmGuests() {
  const entryPoints = ["module", "component", "transpiler"].map((name) => `src/guest/wasm/${name}.ts`);
  return bundle({ entryPoints, outdir: "dist", entryNames: "guest-[name]", format: "esm", platform: "neutral" });
}

/** A bundled skill ships as its own source, with the modules that its `libraries.ts` names built into one file. */
async function buildSkill(name) {
  const [from, to] = [join("skills", name), join("dist/skills", name)];
  cpSync(from, to, { recursive: true, filter: (path) => !path.endsWith("libraries.ts") });
  if (!existsSync(join(from, "libraries.ts"))) return;
  const entryPoints = [join(from, "libraries.ts")];
  await bundle({
    entryPoints,
    outdir: to,
    format: "esm",
    platform: "browser",
    conditions: ["worker", "module"],
    // Some libraries use `Buffer` if it exists, and Deno's `Buffer` is slower than their fallback.
    define: { Buffer: "undefined" },
    minify: true,
  });
}

async function writeAuthoringFiles() {
  const { manifestJsonSchema } = await importSource("src/manifest/shape.ts");
  writeFileSync("dist/skill.schema.json", `${JSON.stringify(manifestJsonSchema(), null, 2)}\n`);
  cpSync("src/contract/context.ts", "dist/context.d.ts");
  cpSync("templates", "dist/templates", { recursive: true });
}

rmSync("dist", { recursive: true, force: true });
const skills = readdirSync("skills", { withFileTypes: true }).filter((item) => item.isDirectory());
await Promise.all([
  buildConsole(process.argv.includes("--no-types")).then((modules) => inputs.push(...modules)),
  buildLibrary(),
  buildAdapters(),
  buildCommand(),
  buildHook(),
  buildGuest(),
  buildJailParts(),
  buildTelemetry(),
  buildStats(),
  buildWasmGuests(),
  buildWorkflows(),
  ...APART.map(buildApart),
  writeAuthoringFiles(),
  ...skills.map(({ name }) => buildSkill(name)),
]);
writeNotices(inputs, "dist/THIRD-PARTY-NOTICES.txt");
if (!process.argv.includes("--no-types")) {
  const tsc = fileURLToPath(import.meta.resolve("typescript/bin/tsc"));
  execFileSync(process.execPath, [tsc, "-p", "tsconfig.types.json"], { stdio: "inherit" });
}
