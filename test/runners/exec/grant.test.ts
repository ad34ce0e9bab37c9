/** @module-tag real */
import { execFileSync } from "node:child_process";
import { randomInt } from "node:crypto";
import { existsSync, symlinkSync } from "node:fs";
import { createServer } from "node:net";
import { expect, onTestFinished, test } from "vitest";
import { allNeed } from "../../support/jailed.js";
import { processesNamed } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";
import { needsOverlay, outsideFolder, ScriptWorld, SKILL_MD } from "./support.js";

allNeed("bwrap", "bash", "python3", "curl");

const FETCH = "import sys, urllib.request; print(urllib.request.urlopen(sys.argv[1]).read().decode())";

test("`add` approves the default grant once, and `run` needs no approval", async () => {
  const world = new World({ "../s/SKILL.md": SKILL_MD("s"), "../s/job.sh": "echo made > result\n" });
  expect((await world.json(["run", "../s"])).output.text).toBe("Run the scripts.\n");
  expect((await world.json(["add", "../s"])).error.code).toBe("approval_required");
  await world.cli(["add", "../s", "-y"]);
  const { stdout } = await world.cli(["exec", "s", "-c", 'sh "$CLAUDE_SKILL_DIR/job.sh" || true; cat result']);
  expect([stdout, world.read("result")]).toEqual(["made\n", "made\n"]);
});

test("a skill installed for the user works in any project, by the path that an agent knows", async () => {
  const world = new World({ "../s/SKILL.md": SKILL_MD("s"), "../s/job.sh": "echo made > result\n", "../other/a": "" });
  await world.cli(["add", "../s", "-y", "-g", "--agent", "claude-code"]);
  const line = `sh ~/.claude/skills/s/job.sh && sh ${world.user}/.claude/skills/s/job.sh`;
  expect(await world.cli(["exec", "s", "-c", line], { cwd: "../other" })).toMatchObject({ status: 0, stderr: "" });
  expect(world.read("../other/result")).toBe("made\n");
});

test("the agent's own script imports the skill's package, from the folder that it is in", async () => {
  const mine =
    "import os, sys\nsys.path.insert(0, os.environ['SKILL_DIR'] + '/scripts')\nimport core\nprint(core.NAME, os.listdir())";
  const world = new ScriptWorld({ "core/__init__.py": "NAME = 'core'" }, { "web/mine.py": mine });
  expect((await world.sh("python3 mine.py", { cwd: "web" })).stdout).toBe("core ['mine.py']\n");
});

test("it reads nothing outside its grant, no secret, and no variable that it was not given", async () => {
  const world = new ScriptWorld(undefined, {
    ".env": "planted",
    "deep/prod.env": "planted",
    "../user/notes": "planted",
  });
  const folder = outsideFolder(world, { private: "planted" });
  world.write({ "../home/private": "planted" });
  symlinkSync(`${folder}/private`, world.path("link"));
  const paths = [".env", "deep/prod.env", "link", `${folder}/private`, `${world.user}/notes`, `${world.home}/private`];
  const { stdout } = await world.sh(`cat ${paths.join(" ")} ~/notes /proc/*/environ; env`, {
    env: { TOKEN: "planted" },
  });
  expect([stdout.includes("SKILL_DIR"), stdout.includes("planted")]).toEqual([true, false]);
  expect((await world.sh("echo $TOKEN", { env: { TOKEN: "given" }, flags: ["--allow", "env:TOKEN"] })).stdout).toBe(
    "given\n",
  );
});

test("it cannot change its own files, and does not outlive its call", async () => {
  const [world, mark] = [new ScriptWorld(), `600.${randomInt(1e9)}`];
  const before = world.tree();
  await world.sh(`echo > "$SKILL_DIR/scripts/hello.sh"; setsid sleep ${mark} </dev/null >/dev/null 2>&1 &`);
  expect([world.tree(), processesNamed(mark)]).toEqual([before, []]);
});

test("it ends when the command is killed", async () => {
  const mark = `600.${randomInt(1e9)}`;
  const { child, seen, done } = new ScriptWorld().start(["exec", "s", "-y", "-c", `echo ready; sleep ${mark}`]);
  await expect.poll(() => seen.stdout).toBe("ready\n");
  child.kill("SIGKILL");
  await done;
  await expect.poll(() => processesNamed(mark)).toEqual([]);
});

test("its home folder lasts, for one skill, workspace and caller", async () => {
  const world = new ScriptWorld(undefined, { ".agents/skills/t/SKILL.md": SKILL_MD("t"), ".agents/skills/t/a.sh": "" });
  await world.exec("mkdir ~/.cache; echo kept > ~/.cache/x");
  await world.exec("echo dry > ~/.cache/x", { dryRun: true });
  expect((await world.sh("cat ~/.cache/x")).stdout).toBe("kept\n");
  expect((await world.exec("cat ~/.cache/x", { caller: "other" })).ok).toBe(false);
  expect((await world.cli(["exec", "t", "-y", "-c", "cat ~/.cache/x"])).status).toBe(1);
  expect(world.tree("../user")).toEqual({});
});

test("paths that the command line names in the temporary folder are its own, for that call", async () => {
  const world = new ScriptWorld(
    { "peek.sh": 'cat "$(dirname "$PWD")/unnamed"' },
    { "../in put": "in", "../unnamed": "planted", "../dir/a": "a" },
  );
  const { root } = world;
  const line = `cp "${root}/in put" ${root}/out.pdf; mkdir ${root}/new; python3 -c "open('${root}/new/b', 'w')"; cp ${root}/dir/a ${root}/dir/b; ls ${root}/dir; sh $SKILL_DIR/scripts/peek.sh`;
  expect((await world.sh(line)).stdout).toBe("a\nb\n");
  expect([world.read("../out.pdf"), world.tree("../new"), world.tree("../dir")]).toEqual([
    "in",
    { b: "" },
    { a: "a", b: "a" },
  ]);
  expect((await world.sh(`ls ${root}/*; cat ${root}/*`)).stdout).not.toContain("planted");
});

test("a link or a socket in the temporary folder opens nothing", async () => {
  const world = new ScriptWorld(undefined, { "../target": "planted", "../dir/.env": "planted" });
  symlinkSync("target", world.path("../link"));
  let connections = 0;
  for (const name of ["../socket", "../dir/socket"]) {
    const server = createServer((socket) => socket.destroy(void connections++)).listen(world.path(name));
    onTestFinished(() => void server.close());
  }
  const { root } = world;
  const line = `cat ${root}/link ${root}/dir/.env; ls ${root}/dir; for s in ${root}/socket ${root}/dir/socket; do curl -s --unix-socket $s http://a/; done`;
  expect([(await world.sh(line)).stdout, connections]).toEqual(["socket\n", 0]);
});

test("a link that the program puts on the way to a temporary path moves none of the user's files", async () => {
  const world = new ScriptWorld(
    { "swap.sh": 'rmdir "$(dirname "$2")"; ln -s "$(cat where)" "$(dirname "$2")"' },
    { "../dir/keep": "" },
  );
  const folder = outsideFolder(world, { out: "private" });
  await world.write({ where: folder }).sh(`sh $SKILL_DIR/scripts/swap.sh x ${world.root}/dir/out`);
  expect([world.read(`${folder}/out`), existsSync(world.path("../dir/out"))]).toEqual(["private", false]);
});

test("a server that it starts answers it, with no grant", async () => {
  const world = new ScriptWorld({ "get.py": FETCH }, { "page.txt": "own" });
  const url = `localhost:${20_000 + randomInt(10_000)}`;
  const node = `"${process.execPath}" -e 'fetch("http://${url}/page.txt").then((r) => r.text()).then(console.log)'`;
  const line = `(sleep 0.3; exec python3 -m http.server ${url.split(":")[1]}) >/dev/null 2>&1 &
until curl -s http://${url}/page.txt; do sleep 0.1; done; python3 $SKILL_DIR/scripts/get.py http://${url}/page.txt; ${node}; kill $!`;
  const env = { PATH: `${process.env.PATH}:${process.execPath.replace(/\/[^/]*$/, "")}` };
  expect(await world.sh(line, { env })).toEqual({ status: 0, stdout: "ownown\nown\n", stderr: "" });
});

test("a granted loopback origin works with or without the proxy, and a second local server does not", async () => {
  const [granted, other] = [await serve(), await serve()];
  const tries = ({ origin }) => `curl -sf ${origin}; curl -sf --noproxy '*' ${origin}; curl -sf -p ${origin};`;
  const { stdout } = await new ScriptWorld().sh(tries(granted) + tries(other), {
    flags: ["--allow", `network:${granted.origin}`],
  });
  expect([stdout, other.requests]).toEqual(["okokok", []]);
});

test("what was blocked is said, recorded and offered by `approve --from-run`", async () => {
  const { origin } = await serve();
  const world = new ScriptWorld();
  const file = `${outsideFolder(world, { "my data.csv": "data " })}/my data.csv`;
  const words = ["exec", "s", "-c", `cat '${file}' 2>/dev/null; curl -sf ${origin}`];
  await world.cli(["approve", "s"]);
  expect((await world.cli(words)).stderr).toBe(
    `skillcell: Blocked: connect to \`${origin}\`. To allow it: skillcell approve s --allow network:${origin}
skillcell: Blocked: read \`${file}\`. To allow it: skillcell approve s --allow 'fs-read:${file}'\n`,
  );
  const permissions = [`network:${origin}`, `fs-read:${file}`];
  expect((await world.last()).refused.map(({ permission }) => permission)).toEqual(permissions);
  expect((await world.json(["approve", "s", "--from-run", "last"])).error).toMatchObject({
    code: "approval_required",
    details: { permissions },
  });
  await world.cli(["approve", "s", "--from-run", "last", "-y"]);
  expect(await world.cli(words)).toEqual({ status: 0, stdout: "data ok", stderr: "" });
  expect((await world.json(["approve", "s", "--from-run", "last", "-y"])).error.code).toBe("not_found");
});

test("output that would be lost outside the grant is named", async () => {
  const world = new ScriptWorld({ "pages.sh": 'echo > "$1-1.png"' });
  const folder = outsideFolder(world);
  expect((await world.sh(`echo > ${folder}/out.txt`)).stderr).toContain(`--allow fs-write:${folder}/out.txt`);
  expect((await world.sh(`sh $SKILL_DIR/scripts/pages.sh ${world.root}/page`)).stderr).toContain(
    `--allow fs-write:${world.root}/page-1.png`,
  );
});

test("a line is told where its files in `~` and in `/tmp` go, and only then", async () => {
  const world = new ScriptWorld({ "save.sh": 'echo saved > "$1"' });
  const save = "sh $SKILL_DIR/scripts/save.sh";
  const [, place] = /^skillcell: .*`~\/out.txt` is at `(.*)`\.\n$/.exec((await world.sh(`${save} ~/out.txt`)).stderr);
  expect(world.read(place)).toBe("saved\n");
  expect((await world.sh(`cd /tmp && ${save} out.txt`)).stderr).toMatch(/^skillcell: .*`\/tmp\/out.txt`\.\n$/);
  const quiet = `cat ~/out.txt; ${save} ~/.settings; ${save} here.txt; cd "$(mktemp -d)"; ${save} out.txt`;
  expect(await world.sh(quiet)).toEqual({ status: 0, stdout: "saved\n", stderr: "" });
});

test("a script that means to change the user's settings is told that `~` is private", async () => {
  const world = new ScriptWorld();
  const { stderr } = await world.sh("mkdir ~/.claude && echo {} > ~/.claude/settings.json");
  expect(stderr).toMatch(/^skillcell: .*`~\/.claude\/settings.json` is at /);
});

test("a path in `~` that was private leads to the user's own once it is granted, and nothing is lost", async () => {
  const world = new ScriptWorld(undefined, { "../user/.keep": "" });
  expect((await world.sh("mkdir ~/out && echo private > ~/out/a; false")).stderr).not.toContain("Blocked");
  world.write({ "../user/out/mine": "" });
  const flags = ["--allow", `fs-write:${world.user}/out`];
  const [, aside] = /^skillcell: `~\/out` now .* is at `(.*)`\.\n$/.exec(
    (await world.sh("echo b > ~/out/b", { flags })).stderr,
  );
  expect([world.tree("../user/out"), world.tree(aside)]).toEqual([{ mine: "", b: "b\n" }, { a: "private\n" }]);
  expect(await world.sh("cat ~/out/b", { flags })).toEqual({ status: 0, stdout: "b\n", stderr: "" });
  expect(await world.sh("cat ~/out/*")).toMatchObject({ status: 0, stdout: "private\n" });
});

test("a script that succeeds without a masked file that it looked for is not taken for a clean run", async () => {
  const scripts = {
    "loud.sh": 'cat "$1/"".env"; true',
    "silent.sh": 'for name in ".env"; do [ ! -f "$1/$name" ] || echo found; done',
    "other.sh": 'ls "$1" >/dev/null; echo "cannot open /var/log: No such file" >&2',
  };
  const world = new ScriptWorld(scripts, { "app/.env": "KEY=planted" });
  const notes = async (name) =>
    (await world.sh(`sh "$SKILL_DIR/scripts/${name}" app`)).stderr.match(/^skillcell: .*/gm);
  const offer = [expect.stringMatching(/`app\/.env`.*: skillcell approve s --allow fs-read:app\/.env$/)];
  expect([await notes("loud.sh"), await notes("silent.sh"), await notes("other.sh")]).toEqual([offer, offer, null]);
});

test("`run` says what was blocked too, from a cell and from a jail", async () => {
  const { origin } = await serve();
  const world = new World({
    "skills/jail/skill.yaml": { command: ["sh", "-c", `curl -s ${origin} >/dev/null; echo 1`] },
  });
  world.skill("cell", `await fetch("${origin}").catch(() => {}); return 1;`);
  for (const name of ["cell", "jail"]) {
    expect(await world.cli(["run", name])).toMatchObject({
      status: 0,
      stderr: expect.stringContaining(`skillcell approve ${name} --allow network:${origin}`),
    });
    expect((await world.json(["approve", name, "--from-run", "last", "-y"])).approved[0].permissions).toEqual([
      `network:${origin}`,
    ]);
  }
  expect((await world.json(["approve", "cell", "--from-run", "last", "-y"])).error.code).toBe("usage");
});

test("a dry run lists the changes, and makes none", async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { old: "old" });
  const before = world.tree();
  const { stdout, stderr } = await world.sh("echo new > new; rm old; cat new", { flags: ["--dry-run"] });
  expect([stdout, world.tree(), world.tree("../home/changes")]).toEqual(["new\n", before, {}]);
  expect(stderr).toMatch(/fs\.write +new .*\n.*fs\.remove +old /);
});

test("git works, read-only, in a linked worktree, with no credentials and a tracked file masked", async () => {
  const world = new ScriptWorld(undefined, {
    ".npmrc": "planted",
    a: "1\n",
    "../user/.gitconfig": "[user]\nname = Me\n[github]\ntoken = planted\n",
  });
  const git = (...words) =>
    execFileSync("git", ["-c", "user.email=a@example.com", ...words], { cwd: world.workspace, env: world.env() });
  git("init", "-q");
  git("add", ".");
  git("commit", "-qm", "first");
  git("remote", "add", "origin", "https://me:planted@example.com/r.git");
  git("config", "http.extraHeader", "Authorization: planted");
  git("worktree", "add", "-q", "../linked");
  for (const cwd of [".", "../linked"]) {
    const line =
      'git log --format="%s"; git config user.name; git remote get-url origin; echo 2 >> a; git status --short; git diff --name-only; git config -l | grep planted; git commit -qam second 2>/dev/null || echo read-only';
    expect(await world.sh(line, { cwd })).toEqual({
      status: 0,
      stdout: "first\nMe\nhttps://example.com/r.git\n M a\na\nread-only\n",
      stderr: "",
    });
  }
  world.write({
    "../unpacked/.git": `gitdir: ${world.workspace}/.git\n`,
    "../unpacked/skills/s/SKILL.md": SKILL_MD("s"),
    "../unpacked/skills/s/a.sh": "",
  });
  expect((await world.sh("git log", { cwd: "../unpacked" })).stdout).toBe("");
});

function gitIn(world, folder) {
  const settings = ["user.name=Me", "user.email=a@example.com", "protocol.file.allow=always"].flatMap((each) => [
    "-c",
    each,
  ]);
  return (...words) =>
    execFileSync("git", [...settings, ...words], { cwd: world.path(folder), env: world.env(), encoding: "utf8" });
}

test("git takes no masked file of a submodule for a changed one", async () => {
  const world = new ScriptWorld(undefined, { "../lib/.npmrc": "planted" });
  const [git, lib] = [gitIn(world, "."), gitIn(world, "../lib")];
  for (const each of [git, lib]) each("init", "-q");
  lib("add", ".");
  lib("commit", "-qm", "first");
  git("submodule", "-q", "add", world.path("../lib"), "vendor/lib");
  git("add", ".");
  git("commit", "-qm", "first");
  git("worktree", "add", "-q", "../linked");
  gitIn(world, "../linked")("submodule", "-q", "update", "--init");
  for (const cwd of [".", "../linked"])
    expect(await world.sh("git status --short && git -C vendor/lib status --short", { cwd })).toEqual({
      status: 0,
      stdout: "",
      stderr: "",
    });
});

test("a blocked git command is offered the one permission that lets it work, where the path has spaces too", async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, {
    "../my own project/a": "",
    "../my own project/skills/s/SKILL.md": SKILL_MD("s"),
    "../my own project/skills/s/a.sh": "",
  });
  const cwd = "../my own project";
  gitIn(world, cwd)("init", "-q");
  const { stderr } = await world.sh("git add a", { cwd });
  expect(stderr.match(/--allow .*/g)).toEqual(["--allow fs-write:.git"]);
  await world.sh("git add a", { cwd, flags: ["--allow", "fs-write:.git"] });
  await world.cli(["runs", "apply", "last", "-y"], { cwd });
  expect(gitIn(world, cwd)("ls-files")).toBe("a\n");
});

test.for(["update-ref refs/new/name HEAD", "hash-object -w --stdin <<<new", "branch new/name || true"])(
  "`git %s` is offered `.git`, though its error lacks the path or the cause",
  async (command) => {
    const world = new ScriptWorld();
    gitIn(world, ".")("init", "-q");
    gitIn(world, ".")("commit", "-q", "--allow-empty", "-m", "first");
    expect((await world.sh(`git ${command}`)).stderr.match(/--allow .*/g)).toEqual(["--allow fs-write:.git"]);
  },
);
