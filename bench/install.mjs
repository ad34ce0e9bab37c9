import { execFileSync } from "node:child_process";
import { mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { compare, interleave, median } from "./measure.mjs";
import { BIN, ECHO_SKILL, echoChild, INPUT, place, succeeded } from "./place.mjs";

function repositoryOf(count) {
  const skillFiles = (at) => [
    [
      `skills/skill-${at}/SKILL.md`,
      `---\nname: skill-${at}\ndescription: Does job ${at}.\n---\n${"A line of advice.\n".repeat(200)}`,
    ],
    [`skills/skill-${at}/scripts/run.py`, `print(${at})\n`.repeat(100)],
    [`skills/skill-${at}/references/notes.md`, `Note ${at}.\n`.repeat(300)],
  ];
  const { workspace: cwd } = place(Object.fromEntries(Array.from({ length: count }, (_, at) => skillFiles(at)).flat()));
  for (const args of [
    ["init", "-q"],
    ["add", "."],
    ["commit", "-qm", "Skills"],
  ])
    execFileSync("git", ["-c", "user.name=Bench", "-c", "user.email=bench@example.com", ...args], { cwd });
  return pathToFileURL(cwd).href;
}

/**
 * Each run gets a new workspace and an empty store. Both tools cache compiled code: a run shares the cache of `used`,
 * or starts with none.
 */
function adding(args, count, used) {
  return () => {
    const here = place();
    here.env.TMPDIR = join((used ?? here).workspace, "..");
    if (used) mkdirSync(here.home);
    if (used) symlinkSync(join(used.home, "cache"), join(here.home, "cache"));
    here.node(args);
    if (readdirSync(join(here.workspace, ".agents/skills")).length !== count)
      throw new Error("Not every skill was installed.");
  };
}

/** `SKILLS_CLI` is the path of that package's `bin/cli.mjs`, which needs Node 22. `SKILLS_NODE` names one, for both sides. */
export async function addSkills() {
  const [few, many, rival] = [repositoryOf(20), repositoryOf(200), process.env.SKILLS_CLI];
  Object.assign(process.env, { DISABLE_TELEMETRY: "1", DO_NOT_TRACK: "1" });
  const rivalArgs = [rival, "add", few, "--skill", "*", "--agent", "codex", "-y"];
  const used = place();
  mkdirSync(join(used.home, "cache"), { recursive: true });
  const times = await interleave(15, {
    few: adding([BIN, "add", few, "--all", "-y"], 20, used),
    first: adding([BIN, "add", few, "--all", "-y"], 20),
    many: adding([BIN, "add", many, "--all", "-y"], 200, used),
    ...(rival && { rival: adding(rivalArgs, 20, used), rivalFirst: adding(rivalArgs, 20) }),
  });
  if (rival)
    compare("`add` of 20 skills, against the `skills` CLI", median(times.few), median(times.rival), { most: 0.8 });
  else console.log("| `add` of 20 skills, against the `skills` CLI | not run: set `SKILLS_CLI` | | | |");
  if (rival)
    compare("The same, each with no compiled code from an earlier run", median(times.first), median(times.rivalFirst), {
      most: 0.8,
    });
  compare("`add` of 200 skills, against 20", median(times.many), median(times.few), { most: 12 });
}

export async function signedSkill() {
  const here = place(
    Object.fromEntries(
      Object.entries(ECHO_SKILL).map(([name, content]) => [name.replace("skills", "source"), content]),
    ),
  );
  for (const args of [
    ["key", "generate", "bench"],
    ["sign", "./source/echo", "--key", "bench"],
    ["add", "./source/echo"],
  ])
    here.node([BIN, ...args]);
  const [runtime, child] = [await here.runtime(), echoChild()];
  const calls = await interleave(30, {
    ours: [async () => succeeded(await runtime.run("echo", INPUT)), 1000],
    child: [child.call, 1000],
  });
  compare("Warm call of a signed, installed skill, against an echo child", median(calls.ours), median(calls.child), {
    most: 3,
  });
  child.close();
  await runtime.close();
  const commands = await interleave(40, {
    ours: () => here.node([BIN, "run", "echo", "hello"]),
    node: () => here.node(["-e", ""]),
  });
  compare('Whole `skillcell run` of that skill, against `node -e ""`', median(commands.ours), median(commands.node), {
    most: 4,
  });
}
