// Writes `test/released/<name>`: a home folder and two workspaces as this build makes them. It needs bubblewrap, which
// gives them a fixed path and keeps this machine's name and id out of the records.
import { execFileSync, spawn } from "node:child_process";
import { createHash } from "node:crypto";
import { once } from "node:events";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { create } from "tar";
import { ORIGIN, startSite } from "../test/released/site.mjs";

const PLACE = "/tmp/skillcell-released";
const checkout = fileURLToPath(new URL("..", import.meta.url));
const target = join(checkout, "test/released", process.argv[2]);
if (existsSync(target)) throw new Error("What a release wrote is never written again.");
const root = mkdtempSync(join(tmpdir(), "released-"));
process.on("exit", () => rmSync(root, { recursive: true }));

function write(files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), typeof content === "string" ? content : JSON.stringify(content));
  }
}

/** Runs Node in a workspace. The guard's scripts name Node and the checkout, so those get a fixed path too. */
async function node(workspace, args) {
  const env = {
    PATH: `${PLACE}/bin:/usr/bin:/bin`,
    HOME: `${PLACE}/user`,
    SKILLCELL_HOME: `${PLACE}/home`,
    BROWSER: `node ${PLACE}/skillcell/test/runners/mcp/browser.mjs`,
    NODE_OPTIONS: `--require ${PLACE}/kernel.cjs`,
    npm_config_update_notifier: "false",
  };
  const jailArgs = [
    ...["--dev-bind", "/", "/", "--bind", root, PLACE, "--ro-bind", checkout, `${PLACE}/skillcell`],
    ...["--ro-bind", process.execPath, `${PLACE}/bin/node`, "--ro-bind", join(root, "machine-id"), "/etc/machine-id"],
    ...["--unshare-uts", "--hostname", "example", "--chdir", `${PLACE}/${workspace}`],
  ];
  const child = spawn("bwrap", [...jailArgs, "node", ...args], { env, stdio: ["ignore", "pipe", "pipe"] });
  const [[status], stdout, stderr] = await Promise.all([once(child, "exit"), text(child.stdout), text(child.stderr)]);
  return { status, stdout, stderr };
}

const commandIn =
  (workspace) =>
  async (expected, ...args) => {
    const { status, stdout, stderr } = await node(workspace, [
      `${PLACE}/skillcell/dist/skillcell.cjs`,
      "--json",
      ...args,
    ]);
    if (status !== expected) throw new Error(`${args.join(" ")}: ${stdout}${stderr}`);
    return JSON.parse(stdout);
  };
const skillcell = commandIn("workspace");

const skill = (folder, body, manifest) => ({
  [`workspace/${folder}/skill.yaml`]: {
    name: folder.split("/")[1],
    version: "1.0.0",
    description: "A sample.",
    entry: "execute.ts",
    ...manifest,
  },
  [`workspace/${folder}/execute.ts`]: `export async function execute(input, context) { ${body} }\n`,
});
const counter = (version) =>
  skill("source/counter", `await context.fs.writeFile("out/n", "1"); return "${version}";`, {
    version,
    permissions: ["fs-write:out"],
  });

write({
  "home/config.yaml": "history: { keep: 36500d, changesKeep: 36500d }\nfiles: { keep: 36500d }\n",
  "machine-id": "0".repeat(32),
  "kernel.cjs": 'require("node:os").release = () => "6.0.0";\n',
  "workspace/gone.txt": "what the file held",
  ...counter("1.0.0"),
  ...skill(
    "skills/flaky",
    'throw new Error([await context.fs.readFile("gone.txt", "utf8"), Math.random(), Date.now()].join());',
    { permissions: ["fs-read"] },
  ),
  ...skill(
    "skills/keeper",
    'if (input.value) await context.cache.set("k", input.value); return context.cache.get("k");',
  ),
  ...skill("skills/dice", "return Math.random();"),
  ...skill("skills/gate", 'return context.fs.readFile("open.txt", "utf8");', { permissions: ["fs-read"] }),
  ...skill("skills/asker", "return input.word;", { confirm: true }),
  "workspace/relay/skill.yaml": {
    name: "relay",
    version: "1.0.0",
    description: "A sample.",
    permissions: ["fs-write:out"],
    steps: [{ skill: "asker", input: { word: "relayed" } }],
  },
  "workspace/skills/flow/skill.yaml": {
    steps: [{ skill: "dice" }, { skill: "gate" }],
    result: ["{{ steps.dice.output }}", "{{ steps.gate.output }}"],
  },
});
await skillcell(0, "key", "generate", "release");
for (const [version, install] of [
  ["1.0.0", ["add", "./source/counter"]],
  ["1.0.1", ["update"]],
]) {
  rmSync(join(root, "workspace/source"), { recursive: true });
  write(counter(version));
  await skillcell(0, "sign", "./source/counter", "--key", "release");
  await skillcell(0, ...install, "--yes");
}
await skillcell(0, "run", "keeper", "--value", "kept");
await skillcell(0, "schedule", "add", "dice", "--cron", "0 9 * * *", "--timezone", "UTC");
const { token } = await skillcell(0, "caller", "add", "bot", "--skills", "dice");
const [flaky, flow] = [await skillcell(1, "run", "flaky"), await skillcell(2, "run", "flow")];
await skillcell(0, "add", "./relay", "--yes");
const parked = [await skillcell(3, "run", "asker", "--word", "parked", "--park"), await skillcell(3, "run", "relay")];
const dice = (await skillcell(0, "runs", "show", flow.run.id)).calls[0].outputHash;

// The second workspace is that of someone who uses an agent. `site/` has its remote sources.
const inProject = commandIn("project");
const notes = (name, body = "Do it.") => `---\nname: ${name}\ndescription: A sample.\n---\n${body}\n`;

function publish(name, code) {
  const manifest = { name, version: "1.0.0", bin: { [name]: "index.js" } };
  write({ "source/package/package.json": manifest, "source/package/index.js": code });
  const file = join(root, `site/${name}.tgz`);
  create({ sync: true, gzip: true, portable: true, cwd: join(root, "source"), file }, ["package"]);
  const integrity = `sha512-${createHash("sha512").update(readFileSync(file)).digest("base64")}`;
  const versions = { "1.0.0": { ...manifest, dist: { tarball: `${ORIGIN}/${name}.tgz`, integrity } } };
  write({ [`site/${name}`]: { name, "dist-tags": { latest: "1.0.0" }, versions } });
}

function repository(folder, ...submodule) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=sample", "-c", "user.email=sample@example.com", ...args], {
      cwd: join(root, "site", folder),
      env: { PATH: process.env.PATH },
      encoding: "utf8",
    }).trim();
  git("init", "--quiet", "--template=", "--initial-branch=main");
  git("add", ".");
  if (submodule.length > 0) git("update-index", "--add", "--cacheinfo", "160000", ...submodule);
  git("commit", "--quiet", "--message=Begin");
  return git("rev-parse", "HEAD");
}

write({
  "user/.npmrc": `registry=${ORIGIN}/\n`,
  "project/skillcell.yaml": {},
  "project/notes.txt": "before\n",
  "project/.mcp.json": { mcpServers: { near: { command: "npx", args: ["-y", "near-server"] } } },
  "project/skills/maker/skill.yaml": { entry: "execute.ts", permissions: ["fs-write:out"] },
  "project/skills/maker/execute.ts":
    'export const execute = (_input, { fs }) => fs.writeFile("out/made.txt", "made");\n',
  "project/skills/idle/skill.yaml": { entry: "execute.ts" },
  "project/skills/idle/execute.ts": "export const execute = () => 1;\n",
  "site/kit/SKILL.md": notes("kit", "Today is !`date`."),
  "site/kit/package.json": { dependencies: { word: "^1" } },
  "site/kit/scripts/say.cjs": 'console.log(require("word"));\n',
  "site/.well-known/agent-skills/index.json": {
    skills: [{ name: "listed", description: "A sample.", files: ["SKILL.md"] }],
  },
  "site/.well-known/agent-skills/listed/SKILL.md": notes("listed"),
  "site/inner/rules.md": "Be brief.\n",
  "site/outer/skills/plugged/SKILL.md": notes("plugged"),
  "site/outer/.gitmodules": '[submodule "shared"]\n\tpath = skills/plugged/shared\n\turl = ../inner\n',
  "site/market/.claude-plugin/marketplace.json": {
    plugins: [{ name: "outer", source: { source: "url", url: `file://${PLACE}/site/outer` } }],
  },
});
repository("outer", repository("inner"), "skills/plugged/shared");
repository("market");
publish("word", 'module.exports = "pinned";\n');
publish(
  "near-server",
  `#!/usr/bin/env node
const results = {
  initialize: { protocolVersion: "2025-06-18", capabilities: { tools: {} }, serverInfo: { name: "near", version: "1" } },
  "tools/list": { tools: [{ name: "greet", description: "Greets.", inputSchema: { type: "object" } }] },
  "tools/call": { content: [{ type: "text", text: "hello from nearby" }] },
};
require("node:readline").createInterface({ input: process.stdin }).on("line", (line) => {
  const { id, method } = JSON.parse(line);
  const answer = results[method] ? { result: results[method] } : { error: { code: -32601, message: "Unknown method" } };
  if (id !== undefined) console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
});\n`,
);
const site = await startSite(join(root, "site"));
await inProject(0, "add", "../site/kit", "--agent", "claude-code", "--accept", "inline-command", "--yes");
await inProject(0, "add", ORIGIN, "--yes");
await inProject(0, "add", `file://${PLACE}/site/market`, "--plugin", "outer", "--yes");
await inProject(0, "adopt", "kit");
await inProject(0, "adopt", ".mcp.json", "--yes");
await inProject(0, "adopt", "--mcp", `${ORIGIN}/mcp`, "--name", "far");
await inProject(0, "approve", "kit", "far", "maker");
await inProject(0, "login", "far");
const landed = await inProject(0, "exec", "kit", "-c", 'echo after > notes.txt; echo kept > "$HOME/state"');
const held = await inProject(125, "exec", "kit", "-c", "mkdir .husky; echo held > .husky/pre-commit");
// Only a served call, or one through the API, stores its files. A summary of the history needs 1,024 records.
const made = await node("project", [
  "--input-type=module",
  "--eval",
  `const runtime = await (await import("${PLACE}/skillcell/dist/index.js")).createRuntime();
   const { run, files } = await runtime.run("maker");
   for (let count = 0; count < 1024; count++) await runtime.run("idle");
   console.log(JSON.stringify({ id: run.id, path: files[0].path }));
   await runtime.close();`,
]);
site.close();
// The summaries of the history are written by their first reader.
const [{ calls, errors }] = (await inProject(0, "runs", "stats", "--by", "total")).stats;
// An undo compares the time of a file, of which an archive keeps only the whole seconds.
const changedAt = statSync(join(root, "project/notes.txt")).mtimeMs;
const project = {
  changedAt,
  landed: landed.run.id,
  held: held.run.id,
  made: JSON.parse(made.stdout),
  stats: { calls, errors },
};

for (const name of ["home/cache", "home/keys/release.pem", "workspace/gone.txt", "workspace/source", "workspace/relay"])
  rmSync(join(root, name), { recursive: true });
for (const name of ["user/.npm", "home/clock.json", "home/dependencies"])
  rmSync(join(root, name), { recursive: true, force: true });
mkdirSync(target, { recursive: true });
const folders = ["home", "workspace", "project", "user", "site"];
create({ sync: true, gzip: true, portable: true, cwd: root, file: join(target, "files.tgz") }, folders);
const facts = {
  place: PLACE,
  token,
  flaky: { id: flaky.run.id, message: flaky.error.message },
  flow: { id: flow.run.id, dice },
  parked: parked.map(({ run }) => run.id),
  project,
};
writeFileSync(join(target, "facts.json"), `${JSON.stringify(facts, null, 2)}\n`);
