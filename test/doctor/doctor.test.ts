/** @module-tag real */
import { chmodSync, chownSync } from "node:fs";
import { expect, test } from "vitest";
import { findOnPath } from "../../src/disk/find-program.js";
import { seatbeltLimits } from "../../src/doctor/jail-limits.js";
import { remedyFor } from "../../src/sandbox/jail/backends/remedies.js";
import { allNeed, shell } from "../support/jailed.js";
import { World } from "../support/world.js";

allNeed("bwrap");
const about = ({ findings }, subject) => findings.find((each) => each.subject === subject);

test("it reports the sandboxes, and each missing requirement with its fix", async () => {
  const world = shell(":", { requirements: [{ name: "no-such-tool", message: "Get it from the shop." }] });
  const report = await world.json(["doctor"]);
  expect([report.status, about(report, "cell").state, about(report, "jail (bubblewrap)").state]).toEqual([
    0,
    "ok",
    "ok",
  ]);
  expect(about(report, "a")).toMatchObject({ state: "warning", fix: "Get it from the shop." });
});

test("it runs `sh`, `python3` and `git` in the jail, where they are installed", async () => {
  const installed = ["sh", "python3", "git"].filter((name) => findOnPath(name));
  const { findings } = await new World().json(["doctor"]);
  const trials = findings.filter(({ subject }) => subject.endsWith(" in a jail"));
  expect(trials).toMatchObject(installed.map((name) => ({ subject: `${name} in a jail`, state: "ok" })));
});

test("its limits of Seatbelt say why `/tmp` and TLS in Go programs do not work", () => {
  const report = { findings: seatbeltLimits() };
  expect(about(report, "/tmp")).toMatchObject({ state: "warning", message: expect.stringContaining("$TMPDIR") });
  expect(about(report, "TLS in Go programs").message).toContain("trustd");
});

test("it runs a workspace skill's check only once that skill is approved as it is", async () => {
  const world = shell(":", { requirements: [{ name: "tool", check: "exit 3", message: "Get it." }] });
  const fix = async () => about(await world.json(["doctor"]), "a").fix;
  expect(await fix()).toContain("skillcell approve a");
  expect((await world.cli(["approve", "a", "--yes"])).status).toBe(0);
  expect(await fix()).toBe("Get it.");
  world.write({ "skills/a/new.txt": "" });
  expect(await fix()).toContain("skillcell approve a");
});

test("it reports a broken configuration, a damaged database and an open home, and goes on", async () => {
  const world = new World().config("policy: [").write({ "../home/skillcell.db": "no database ".repeat(20) });
  const report = await world.json(["doctor"]);
  expect(report.status).not.toBe(0);
  expect(about(report, "file")).toMatchObject({ state: "fault", message: expect.stringContaining("config.yaml:1") });
  expect([about(report, "database").fix, about(report, "cell").state]).toEqual([
    "Move it aside, and a new one is made.",
    "ok",
  ]);
  chmodSync(world.home, 0o777);
  expect(about(await world.json(["doctor"]), "folder").fix).toContain("chmod");
});

test("it reports a home folder of another user's", async () => {
  const world = new World();
  const isRoot = process.getuid() === 0;
  if (isRoot) chownSync(world.home, 65534, 65534);
  const report = await world.json(["doctor"], { env: isRoot ? {} : { SKILLCELL_HOME: "/usr/games" } });
  expect(about(report, "folder")).toMatchObject({ state: "fault", fix: expect.stringContaining("sudo chown") });
});

test.for([
  [{ platform: "win32" }, "WSL 2"],
  [{ isContainer: true }, "seccomp=unconfined"],
  [{ isContainer: true, isInSandbox: true }, "cannot start inside another sandbox"],
  [{ restrictsByAppArmor: true }, "apparmor_restrict_unprivileged_userns"],
  [{ hasNoUserNamespaces: true }, "max_user_namespaces"],
])("a jail that fails on %j is told of %s", ([machine, advice]) => {
  expect(remedyFor("bubblewrap", true, { platform: "linux", ...machine })).toContain(advice);
});
