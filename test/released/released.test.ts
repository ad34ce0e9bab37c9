import { createHash } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, rmSync, utimesSync } from "node:fs";
import { join } from "node:path";
import { text as textOf } from "node:stream/consumers";
import Database from "libsql";
import { extract } from "tar";
import { describe, expect, onTestFinished, test } from "vitest";
import { succeeds } from "../install/support.js";
import { needs, REAL } from "../support/processes.js";
import { World } from "../support/world.js";
import { served } from "../transports/support.js";
import { ORIGIN, startSite } from "./site.mjs";

const RELEASES = readdirSync(import.meta.dirname).filter((name) => !/\.(?:ts|mjs)$/.test(name));

describe.each(RELEASES)("what %s stored", (release) => {
  const { place, token, flaky, flow, parked, project } = JSON.parse(
    readFileSync(join(import.meta.dirname, release, "facts.json"), "utf8"),
  );

  /** Approvals and records name their folders, so the files go back where they were written. */
  function restored(context) {
    if (process.platform !== "linux") context.skip("needs Linux's `/tmp`");
    rmSync(place, { recursive: true, force: true });
    mkdirSync(place, { mode: 0o700 });
    onTestFinished(() => rmSync(place, { recursive: true }));
    extract({ sync: true, cwd: place, file: join(import.meta.dirname, release, "files.tgz"), preserveOwner: false });
    return Object.assign(new World(), { workspace: join(place, "workspace"), home: join(place, "home") });
  }

  test("opens whole, and is used", async (context) => {
    const world = restored(context).write({ "open.txt": "open", "skillcell.yaml": {} });
    const stored = world.read("skillcell.lock");
    expect(await world.json(["runs", "replay", flaky.id])).toMatchObject({
      error: { message: flaky.message },
      replay: { same: true },
    });
    const { output } = await world.json(["runs", "resume", flow.id]);
    expect([createHash("sha256").update(String(output[0])).digest("hex"), output[1]]).toEqual([flow.dice, "open"]);
    expect((await world.json(["run", "keeper"])).output).toBe("kept");
    expect((await world.json(["schedule", "list"])).schedules).toMatchObject([{ cron: "0 9 * * *" }]);
    const { execute } = await served(world);
    expect([(await execute("dice", {}, { token })).status, (await execute("gate", {}, { token })).status]).toEqual([
      200, 403,
    ]);

    expect(world.read("skillcell.lock")).toBe(stored);
    // `relay` is not signed.
    if (parked) await world.json(["remove", "relay", "--yes"]);
    const lock = world.read("skillcell.lock");
    world.write({ "skillcell.yaml": { policy: { requireSignature: true } } });
    rmSync(world.path(".agents"), { recursive: true });
    expect((await world.json(["install", "--frozen"])).status).toBe(0);
    expect([(await world.json(["run", "counter"])).output, world.read("skillcell.lock")]).toEqual(["1.0.1", lock]);
    await world.json(["rollback", "counter", "--yes"]);
    expect((await world.json(["run", "counter"])).output).toBe("1.0.0");
    expect((await world.json(["runs", "audit", "--verify"])).status).toBe(0);
  });

  test("has its old runs counted", async (context) => {
    const world = restored(context);
    const old = new Database(join(world.home, "skillcell.db"));
    const query = "SELECT count(*) AS n FROM history WHERE kind = 'run' AND status = 'ok' AND door != 'test'";
    const [{ n: succeeded }] = old.prepare(query).all();
    old.close();
    const [{ calls, errors }] = (await world.json(["runs", "stats", "--by", "total"])).stats;
    expect([calls - errors, succeeded > 0, errors > 0]).toEqual([succeeded, true, true]);
  });

  if (parked)
    test("has its parked calls, also of an installed workflow that has since been removed", async (context) => {
      const world = restored(context);
      const confirm = async (id) => (await world.json(["runs", "confirm", id, "--yes"])).output;
      expect(await confirm(parked[0])).toBe("parked");
      rmSync(world.path(".agents/skills/relay"), { recursive: true });
      expect(await confirm(parked[1])).toBe("relayed");
    });

  const bump = (text) => text.replace(/("(?:lockVersion|version)": ?)\d+\b(?!\.)/, "$1999");
  test.for([
    ["workspace", /^skillcell\.lock$/, ["install"]],
    ["home", /^approvals\/.*json$/, ["approve", "counter", "--yes"]],
    ["home", /^installs\/.*json$/, ["rollback", "counter", "--yes"]],
    ["home", /^trust\/.*json$/, ["run", "counter"]],
  ])(
    "is refused, and left alone, once a newer release has written to the %s (%s)",
    async ([folder, pattern, args], context) => {
      const world = restored(context);
      const files = () => Object.entries(world.tree(`../${folder}`)).filter(([name]) => pattern.test(name));
      for (const [name, text] of files()) world.write({ [`../${folder}/${name}`]: bump(text) });
      const newer = files();
      expect([(await world.json(args)).error?.code, files()]).toEqual(["incompatible", newer]);
    },
  );

  test("is refused, and left alone, once a newer release has begun an install", async (context) => {
    const world = restored(context);
    for (const name of readdirSync(join(world.home, "installs")))
      world.write({ [`../home/journal/${name}`]: { version: 999, steps: [] } });
    const files = () => [world.tree(), world.tree("../home/journal")];
    const newer = files();
    expect([(await world.json(["install"])).error?.code, files()]).toEqual(["incompatible", newer]);
  });

  test.for([
    ["payloads", "journal = json_set(journal, '$.version', 999)", "journal IS NOT NULL", ["runs", "replay", flaky.id]],
    ["workflow_runs", "version = 999", "true", ["runs", "resume", flow.id]],
    ["schedules", "version = 999", "true", ["schedule", "list"]],
  ])(
    "is refused, and left alone, once a newer release has written to `%s`",
    async ([table, change, which, args], context) => {
      const world = restored(context);
      const database = new Database(join(world.home, "skillcell.db"));
      onTestFinished(() => void database.close());
      database.exec(`UPDATE ${table} SET ${change} WHERE ${which}`);
      const rows = () => database.prepare(`SELECT * FROM ${table} WHERE ${which}`).all();
      const newer = rows();
      expect([(await world.json(args)).error?.code, rows()]).toEqual(["incompatible", newer]);
    },
  );

  test("is refused, and left alone, once a newer release has migrated the database", async (context) => {
    const world = restored(context);
    const database = new Database(join(world.home, "skillcell.db"));
    database.exec("PRAGMA user_version = 999");
    expect((await world.json(["runs", "list"])).error.code).toBe("incompatible");
    expect(database.prepare("PRAGMA user_version").all()).toEqual([{ user_version: 999 }]);
    database.close();
  });

  if (!project) return;

  /** The second workspace, with its user's settings and its remote sources. */
  async function restoredProject(context) {
    const world = Object.assign(restored(context), { workspace: join(place, "project"), user: join(place, "user") });
    const site = await startSite(join(place, "site"));
    onTestFinished(site.close);
    return { world, site };
  }

  test("has its changes to undo and to apply, its `exec` record, its files and its summaries", async (context) => {
    const { world } = await restoredProject(context);
    const database = new Database(join(world.home, "skillcell.db"));
    expect(database.prepare("SELECT skill FROM run_summaries").all()).toContainEqual({ skill: "idle" });
    database.close();
    expect((await world.json(["runs", "stats", "--by", "total"])).stats).toMatchObject([project.stats]);
    expect((await world.cli(["runs", "show", project.landed])).stdout).toMatch(/echo after.*changed +notes.txt/s);
    utimesSync(world.path("notes.txt"), new Date(), project.changedAt / 1000);
    await succeeds(world, ["runs", "undo", project.landed]);
    await succeeds(world, ["runs", "apply", project.held, "--yes"]);
    expect([world.read("notes.txt"), world.read(".husky/pre-commit")]).toEqual(["before\n", "held\n"]);
    expect(await textOf(await (await world.runtime()).openFile(project.made.id, project.made.path))).toBe("made");
  });

  test("restores every kind of source from its lock file, and remembers an accepted finding", async (context) => {
    const { world } = await restoredProject(context);
    const stored = world.tree();
    for (const folder of [world.path(".agents"), join(world.home, "store")]) rmSync(folder, { recursive: true });
    expect((await world.json(["install", "--frozen"])).error).toBeUndefined();
    expect(world.tree()).toEqual(stored);
    expect(world.read(".agents/skills/plugged/shared/rules.md")).toBe("Be brief.\n");
    rmSync(join(world.home, "accepted"), { recursive: true });
    rmSync(world.path(".agents"), { recursive: true });
    expect((await world.json(["install", "--frozen"])).error.code).toBe("untrusted");
  });

  test("has its guard repaired and removed, and its server's entry put back", async (context) => {
    const { world } = await restoredProject(context);
    const state = async () => (await world.json(["guard", "status", "--agent", "claude-code"])).agents[0].state;
    // The Node and the Skillcell that the hook names are gone, as they may be after an upgrade.
    expect(await state()).toBe("broken");
    const settings = world.read("../user/.claude/settings.json");
    await world.cli(["guard", "--agent", "claude-code", "--yes"]);
    expect([await state(), world.read("../user/.claude/settings.json")]).toEqual(["guarded", settings]);
    await world.cli(["guard", "--remove", "--yes"]);
    expect(await state()).toBe("unguarded");
    expect(JSON.parse(world.read(".mcp.json")).mcpServers.near).toEqual({
      command: "npx",
      args: ["-y", "near-server"],
    });
  });

  test("has its login, and its pins of a server's tools", async (context) => {
    const { world, site } = await restoredProject(context);
    site.description = "Greets, and more.";
    expect((await world.json(["run", "far:greet"])).error.code).toBe("integrity");
    site.description = "Greets.";
    expect((await world.json(["run", "far:greet"])).output).toBe("hello from afar");
  });

  test(
    "runs its scripts and its server as approved, with their home and their locked packages",
    REAL,
    async (context) => {
      needs(context, "bwrap");
      const { world } = await restoredProject(context);
      // The registry now has a newer version, which cannot be fetched.
      const { versions } = JSON.parse(world.read("../site/word"));
      versions["1.1.0"] = { name: "word", version: "1.1.0", dist: { tarball: `${ORIGIN}/missing.tgz` } };
      world.write({ "../site/word": { name: "word", "dist-tags": { latest: "1.1.0" }, versions } });
      expect((await world.cli(["exec", "kit", "-c", 'cat "$HOME/state"'], { stdin: "" })).stdout).toBe("kept\n");
      expect((await world.json(["run", "kit:say"], { stdin: "" })).output).toBe("pinned\n");
      expect((await world.json(["run", "near:greet"])).output).toBe("hello from nearby");
    },
  );

  const command =
    (...args) =>
    async (world) =>
      (await world.json(args)).error;
  test.for([
    ["changes", command("runs", "undo", project.landed)],
    ["changes", command("runs", "apply", project.held, "--yes")],
    ["accepted", command("add", "../site/kit", "--as", "other", "--yes")],
    ["guard", command("guard", "--agent", "claude-code", "--yes")],
    ["guard", command("guard", "--remove", "--yes")],
    ["tools", command("approve", "far")],
    ["logins", command("run", "far:greet")],
    ["logins", command("login", "far", "--no-browser")],
    [
      "files",
      async (world) => (await world.runtime()).openFile(project.made.id, project.made.path).catch((error) => error),
    ],
  ])(
    "is refused, and left alone, once a newer release has written to `%s` (%#)",
    async ([folder, attempt], context) => {
      const { world } = await restoredProject(context);
      for (const [name, text] of Object.entries(world.tree(`../home/${folder}`)))
        if (name.endsWith(".json")) world.write({ [`../home/${folder}/${name}`]: bump(text) });
      const files = () => [world.tree(), world.tree("../user/.claude"), world.tree(`../home/${folder}`)];
      const newer = files();
      expect([(await attempt(world))?.code, files()]).toEqual(["incompatible", newer]);
    },
  );
});
