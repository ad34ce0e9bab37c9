/** @module-tag real */
import { chmodSync, closeSync, existsSync, mkdirSync, openSync, statSync, symlinkSync } from "node:fs";
import { delimiter, dirname, join } from "node:path";
import { wrapCommandWithSandboxMacOS } from "@anthropic-ai/sandbox-runtime/dist/sandbox/macos-sandbox-utils.js";
import { expect, onTestFinished, test } from "vitest";
import { openByLsof } from "../../src/disk/open-files.js";
import { seatbeltWith } from "../../src/sandbox/jail/backends/seatbelt/seatbelt.js";
import { ScriptWorld } from "../runners/exec/support.js";
import { shell } from "../support/jailed.js";
import { needs } from "../support/processes.js";
import { serve } from "../support/server.js";
import { CHECKOUT, World } from "../support/world.js";
import { Profile } from "./seatbelt-profile.js";

/* The command runs as if on macOS. A mock of `sandbox-exec` keeps the profile, and starts the test's own program unconfined. */

const CLEAN = '[core]\n\tbare = false\n[remote "origin"]\n\turl = git@example.com:a/b.git\n[lfs]\n\tversion = 0\n';

async function onMac(world, args, { env = {}, cwd = "." } = {}) {
  const [bin, verdict] = [world.path("../mac"), "../home/cache/self-test-sandbox-runtime.json"];
  world.write({
    "../mac/sandbox-exec": `#!/bin/sh\ncp "$2" ${bin}/profile; shift 2; exec "$@"\n`,
    "../mac/darwin.cjs": `require(${JSON.stringify(join(CHECKOUT, "node_modules/libsql"))});
      Object.defineProperty(process, "platform", { value: "darwin" });`,
  });
  chmodSync(join(bin, "sandbox-exec"), 0o755);
  const mac = { PATH: bin + delimiter + process.env.PATH, NODE_OPTIONS: `--require ${bin}/darwin.cjs` };
  const options = { cwd, env: { ...mac, SKILLCELL_METER: "watchdog", ...env } };
  // The self-test rightly finds that the mock stops nothing.
  const refused = await world.cli(args, options);
  expect(refused.stderr).toContain("It did not stop a read, a write, a connection.");
  world.write({ [verdict]: { ...JSON.parse(world.read(verdict)), fault: undefined } });
  const { subject, ...rest } = JSON.parse(world.read(verdict));
  world.write({ [verdict]: { ...rest, subject: subject.replace(/ (?:user:\S+)?$/, "") } });
  const result = await world.cli(args, options);
  const profile = new Profile(world.read("../mac/profile"));
  const accessTo = (names) =>
    Object.fromEntries(Object.keys(names).map((name) => [name, profile.access(world.path(name))]));
  return { ...result, profile, expectAccess: (names) => expect(accessTo(names)).toEqual(names) };
}

test("`exec` opens the workspace and a private home, and closes secrets, protected names, /tmp and the network", async () => {
  const world = new ScriptWorld(undefined, {
    ...{
      "app/[id]/.env": "A=1",
      "app/[id]/page.ts": "",
      ".git/config": CLEAN,
      ".git/HEAD": "",
      "../user/.ssh/id_rsa": "",
    },
    "vendor/lib/.git/config": '[remote "origin"]\n\turl = https://me:token@example.com/a.git\n',
    "../user/.gitconfig": "[user]\n\tname = Some Name\n",
  });
  const long = world.path(`../${"x".repeat(40)}`);
  mkdirSync(long);
  const line = 'echo "$HOME"; echo "$TMPDIR"; cat "$GIT_CONFIG_SYSTEM"; sleep 30 &';
  const { stdout, stderr, profile, expectAccess } = await onMac(world, ["exec", "s", "-y", "-c", line], {
    env: { TMPDIR: long },
  });
  const [home, temporary] = stdout.split("\n");
  expectAccess({
    ...{ "new.txt": "rw", "app/[id]/page.ts": "rw", "app/[id]/.env": "", "../user/.ssh/id_rsa": "" },
    ...{ ".git/config": "r", ".git/HEAD": "r", "vendor/lib/.git/config": "", ".agents/skills/s/SKILL.md": "r" },
    ...{ ".mcp.json": "r", "a/b/.Claude/settings.json": "r", "new/.git/hooks/x": "r", ".github/hooks/x": "r" },
    ...{ ".gitignore": "rw", ".github/workflows/a.yml": "rw", "node_modules/a/.vscode/x": "rw" },
    ...{ [`${home}/.claude/x`]: "rw", [`${temporary}/x`]: "rw", "../home/skillcell.db": "", "/tmp/x": "" },
    ...{ "/dev/null": "rw", "/dev/ttys001": "", "/System/Volumes/Data/x": "", "/opt/homebrew/var/postgres/x": "" },
  });
  for (const folder of [".", "app", "app/[id]"])
    expect(profile.allows("file-write-unlink", world.path(folder))).toBe(false);
  expect(profile.allows("file-write-unlink", world.path("app/[id]/page.ts"))).toBe(true);
  for (const link of ["/var", "/etc", "/tmp"]) expect(profile.allows("file-read-metadata", link, "SYMLINK")).toBe(true);
  expect(temporary.length).toBeLessThan(60);
  expect(profile.reachable).toEqual([temporary]);
  expect(profile.text).not.toContain("trustd");
  expect(stdout).toContain("Some Name");
  expect(stderr).toContain("still running when the command finished: sleep.");
});

test("run from `~` with /tmp granted, the home folder and other jails stay closed, and the private home is open", async () => {
  const world = new ScriptWorld();
  const args = [
    "exec",
    "s",
    "-y",
    "--workspace",
    world.root,
    "--allow",
    "fs-write:/tmp/skillcell-jail-1-other",
    "-c",
    'echo "$HOME"',
  ];
  world.write({
    "../.agents/skills/s/SKILL.md": world.read(".agents/skills/s/SKILL.md"),
    "../.agents/skills/s/a.sh": ":",
  });
  const { stdout, expectAccess } = await onMac(world, args, { cwd: "..", env: { HOME: world.root } });
  expectAccess({
    ...{ "../notes.txt": "rw", "../.zshrc": "r", "../home/skillcell.db.key": "", "../home/approvals/x": "" },
    ...{ [`${stdout.trim()}/.cache/x`]: "rw", "/tmp/skillcell-jail-1-other/start.sh": "" },
  });
});

test("with no file grant a program starts in an empty folder that `getcwd` can read", async () => {
  const world = shell("pwd", { permissions: [] });
  const { stdout, profile, expectAccess } = await onMac(world, ["run", "a", "--yes", "--raw"]);
  expect(profile.access(stdout.trim())).toBe("r");
  expectAccess({ ".": "", "data.txt": "" });
});

test("a warm program that may write one file can rename a temporary one over it, and reaches no other", async () => {
  const line = `read _; echo 1 >m.json.ab12.tmp; mv m.json.ab12.tmp m.json; echo '{"id": 1, "result": 1}'; read _`;
  const world = shell(line, { protocol: "jsonrpc", permissions: ["fs-write:m.json"] });
  world.write({ "m.json": "0\n", "m.json.old.tmp": "", "other.json": "" });
  const { status, profile, expectAccess } = await onMac(world, ["run", "a", "--yes"]);
  expect([status, world.read("m.json")]).toEqual([0, "1\n"]);
  expectAccess({
    ".": "r",
    "m.json": "rw",
    "m.json.ab12.tmp": "rw",
    "m.json.old.tmp": "",
    "m.json.sh": "",
    "other.json": "",
  });
  expect(profile.allows("file-write-unlink", world.path("m.json"))).toBe(true);
  expect(profile.allows("file-write-create", world.path("m.json"), "SYMLINK")).toBe(false);
});

test("a warm program can commit to a repository that its grant names, and cannot change the hooks", async () => {
  const permissions = ["fs-write:.", "fs-write:.git"];
  const world = shell(`read _; echo '{"id": 1, "result": 1}'; read _`, { protocol: "jsonrpc", permissions });
  world.write({ ".git/config": CLEAN, ".git/HEAD": "", ".git/hooks/a.sample": "", ".git/objects/info/x": "" });
  const { expectAccess } = await onMac(world, ["run", "a", "--yes"]);
  expectAccess({
    ".git/index.lock": "rw",
    ".git/objects/ab/c": "rw",
    ".git/hooks/pre-commit": "r",
    ".git/config": "r",
  });
});

test("Node's own sockets reach a granted origin, several at once, through the one port that the profile opens", async () => {
  const { origin } = await serve((_request, response) => response.end("hi"));
  const world = new World({
    "skills/a/skill.yaml": { command: ["node", "{{ skill.dir }}/main.cjs"], permissions: [`network:${origin}`] },
    "skills/a/main.cjs": `const ask = async () => {
        const socket = require("net").connect(${new URL(origin).port}, "127.0.0.1");
        await require("events").once(socket, "connect");
        const port = socket.remotePort;
        socket.write("GET / HTTP/1.0\\r\\n\\r\\n");
        return "localhost:" + port + " " + (await socket.toArray()).join("").slice(-2);
      };
      Promise.all([ask(), ask(), ask()]).then((all) => console.log(JSON.stringify(all)));`,
  });
  const { stdout, profile } = await onMac(world, ["run", "a", "--yes"]);
  const ports = profile.reachable.filter((address) => address.startsWith("localhost:"));
  expect(ports).toHaveLength(1);
  expect(JSON.parse(stdout)).toEqual(Array(3).fill(`${ports[0]} hi`));
});

test("what Seatbelt denies is reported with the permission that allows it, or the reason why none does", async () => {
  const world = new ScriptWorld(undefined, { ".env": "A=1" });
  const line = "echo 'cat: ./.env: Operation not permitted' >&2; echo 'Error: listen EPERM' >&2; exit 1";
  const { stderr } = await onMac(world, ["exec", "s", "-y", "-c", line]);
  expect(stderr).toContain("--allow fs-read:.env");
  expect(stderr).toContain("cannot listen on a port");
});

test("Apple's shims give way to the programs of the selected Xcode, whose bundle is readable", () => {
  const developer = "Applications/Xcode-beta.app/Contents/Developer";
  const world = new World({
    [`${developer}/usr/bin/python3`]: "",
    [`${developer}/usr/bin/git`]: "",
    "var/select/sh": "",
    "jail/x": "",
  });
  for (const name of ["python3", "git"]) chmodSync(world.path(`${developer}/usr/bin/${name}`), 0o755);
  symlinkSync(world.path(developer), world.path("var/select/developer_dir"));
  const spec = { command: ["/usr/bin/python3"], cwd: "/", env: { PATH: "/own:/usr/bin" }, mounts: [], memory: 1e8 };
  seatbeltWith(wrapCommandWithSandboxMacOS, world.workspace).launch(
    { ...spec, scratch: () => world.path("jail") },
    "sandbox-exec",
    [],
  );
  const profile = new Profile(world.read("jail/profile.sb"));
  const paths = [
    join(dirname(developer), "SharedFrameworks/x"),
    "/private/var/select/sh",
    "jail/bin/git",
    "Applications/Other.app/x",
  ];
  expect(paths.map((path) => profile.access(world.path(path)))).toEqual(["r", "r", "r", ""]);
  expect(world.read("jail/start.sh")).toContain(`/own:${world.path("jail/bin")}:/usr/bin`);
  expect(world.read("jail/start.sh")).toContain(world.path(`${developer}/usr/bin/python3`));
  expect([world.read("jail/bin/git").includes(developer), existsSync(world.path("jail/bin/pip3"))]).toEqual([
    true,
    false,
  ]);
});

test("with no `/proc`, `lsof` finds the files that are open for writing", async (context) => {
  needs(context, "lsof", ["-v"]);
  const world = new World({ "日志.log": "", "read.txt": "", "closed.txt": "" });
  const open = [openSync(world.path("日志.log"), "a"), openSync(world.path("read.txt"), "r")];
  onTestFinished(() => open.map((fd) => closeSync(fd)));
  const paths = ["日志.log", "read.txt", "closed.txt"].map((name) => world.path(name));
  expect(await openByLsof(new Map(paths.map((path) => [path, statSync(path)])))).toEqual([paths[0]]);
});
