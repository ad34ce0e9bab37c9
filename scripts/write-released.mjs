// Writes `test/released/<name>`: a home folder and a workspace as this build makes them. It needs bubblewrap, which
// gives them a fixed path and keeps this machine's name out of the records.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { create } from "tar";

const PLACE = "/tmp/skillcell-released";
const checkout = fileURLToPath(new URL("..", import.meta.url));
const target = join(checkout, "test/released", process.argv[2]);
if (existsSync(target)) throw new Error("What a release wrote is never written again.");
const root = mkdtempSync(join(tmpdir(), "released-"));

function write(files) {
  for (const [name, content] of Object.entries(files)) {
    mkdirSync(dirname(join(root, name)), { recursive: true });
    writeFileSync(join(root, name), typeof content === "string" ? content : JSON.stringify(content));
  }
}

function skillcell(status, ...args) {
  const env = { PATH: "/usr/bin:/bin", HOME: `${PLACE}/user`, SKILLCELL_HOME: `${PLACE}/home` };
  const jailArgs = [
    "--dev-bind",
    "/",
    "/",
    "--bind",
    root,
    PLACE,
    "--unshare-uts",
    "--hostname",
    "example",
    "--chdir",
    `${PLACE}/workspace`,
  ];
  const done = spawnSync(
    "bwrap",
    [...jailArgs, process.execPath, join(checkout, "dist/skillcell.cjs"), "--json", ...args],
    { env, encoding: "utf8" },
  );
  if (done.status !== status) throw new Error(`${args.join(" ")}: ${done.stdout}${done.stderr}`);
  return JSON.parse(done.stdout);
}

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
  "home/config.yaml": "history: { keep: 36500d }\n",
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
skillcell(0, "key", "generate", "release");
for (const [version, install] of [
  ["1.0.0", ["add", "./source/counter"]],
  ["1.0.1", ["update"]],
]) {
  rmSync(join(root, "workspace/source"), { recursive: true });
  write(counter(version));
  skillcell(0, "sign", "./source/counter", "--key", "release");
  skillcell(0, ...install, "--yes");
}
skillcell(0, "run", "keeper", "--value", "kept");
skillcell(0, "schedule", "add", "dice", "--cron", "0 9 * * *", "--timezone", "UTC");
const { token } = skillcell(0, "caller", "add", "bot", "--skills", "dice");
const [flaky, flow] = [skillcell(1, "run", "flaky"), skillcell(2, "run", "flow")];
skillcell(0, "add", "./relay", "--yes");
const parked = [skillcell(3, "run", "asker", "--word", "parked", "--park"), skillcell(3, "run", "relay")];
const dice = skillcell(0, "runs", "show", flow.run.id).calls[0].outputHash;

for (const name of ["home/cache", "home/keys/release.pem", "workspace/gone.txt", "workspace/source", "workspace/relay"])
  rmSync(join(root, name), { recursive: true });
mkdirSync(target, { recursive: true });
create({ sync: true, gzip: true, portable: true, cwd: root, file: join(target, "files.tgz") }, ["home", "workspace"]);
const facts = {
  place: PLACE,
  token,
  flaky: { id: flaky.run.id, message: flaky.error.message },
  flow: { id: flow.run.id, dice },
  parked: parked.map(({ run }) => run.id),
};
writeFileSync(join(target, "facts.json"), `${JSON.stringify(facts, null, 2)}\n`);
rmSync(root, { recursive: true });
