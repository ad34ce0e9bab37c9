import { symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { descendants } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

/**
 * The limit and permission tests that every kind of skill must pass.
 *
 * `kind.install(world, manifest)` writes a skill named `subject`, which acts on `input.do`:
 * `echo` gives `input.value`; `spin`, `hoard`, `flood` and `hang` do as they say; `read` gives the text at `input.path`;
 * `write` writes `input.value` there; `write-then-fail` fails after that; `fetch` gives the text at `input.url`.
 *
 * `kind.blocked` is the code of a blocked effect. `kind.isJail` is set for a program, whose `/tmp` is its own.
 * With `kind.losesWrites`, a write to a place that the jail does not show succeeds and goes nowhere.
 */
export function confinementSuite(kind) {
  const { blocked = "permission_denied", isJail = false, hasNetwork = true } = kind;

  async function subject(context, manifest = {}) {
    kind.requires?.(context);
    const world = new World({
      "notes.txt": "notes",
      "data/inside.txt": "inside",
      "data-private/beside.txt": "beside",
      "../outside.txt": "outside",
      "../home/private.txt": "private",
    });
    await kind.install(world, manifest);
    return world;
  }

  /** The call ends with the right error, changes nothing, and leaves the skill working. */
  async function expectStopped(world, input, error, options = {}) {
    const before = [world.tree(), world.read("../outside.txt")];
    const result = await world.run("subject", input, { yes: true, ...options });
    expect(result).toMatchObject({ ok: false, error });
    expect([world.tree(), world.read("../outside.txt")]).toEqual(before);
    expect(await world.output("subject", { do: "echo", value: "好 next" }, { yes: true })).toBe("好 next");
    return result;
  }

  const exhausted = (limit) => ({ code: "resource_exhausted", details: { limit } });

  test("a skill that spins is stopped at its CPU limit", async (context) => {
    const world = await subject(context, { limits: { cpu: kind.cpu ?? "500ms" } });
    const { run } = await expectStopped(world, { do: "spin" }, exhausted("cpu"));
    expect(run.cpuMs).toBeGreaterThanOrEqual(500);
  });

  test("a skill that hoards memory is stopped at its limit", async (context) => {
    await expectStopped(await subject(context, { limits: { memory: "64MB" } }), { do: "hoard" }, exhausted("memory"));
  });

  test("a skill that floods its output is stopped at its limit", async (context) => {
    await expectStopped(await subject(context, { limits: { output: "100KB" } }), { do: "flood" }, exhausted("output"));
  });

  test("a skill that never settles times out", async (context) => {
    const world = await subject(context, { limits: { timeout: kind.timeout ?? "1500ms" } });
    await expectStopped(world, { do: "hang" }, { code: "timeout", details: { limit: "timeout" } });
  });

  test("cancelling ends the work, and not just the wait", async (context) => {
    const world = await subject(context);
    const runtime = await world.runtime();
    const result = await runtime.run("subject", { do: "spin" }, { yes: true, signal: AbortSignal.timeout(1000) });
    expect(result.error.code).toBe("cancelled");
    expect(descendants()).toEqual([]);
  });

  test("the user's ceiling holds over the skill's own limit", async (context) => {
    const world = await subject(context, { limits: { memory: "2GB" } });
    world.config({ policy: { limits: { memory: "64MB" } } });
    await expectStopped(world, { do: "hoard" }, { details: { limit: "memory", allowed: 64 * 1024 * 1024 } });
  });

  test("reading follows the grant, by whole segments", async (context) => {
    const world = await subject(context, { permissions: ["fs-read:data"] });
    expect(await world.output("subject", { do: "read", path: "data/inside.txt" }, { yes: true })).toBe("inside");
    for (const path of ["notes.txt", "data-private/beside.txt", "data/../notes.txt", world.path("../outside.txt")]) {
      await expectStopped(world, { do: "read", path }, { code: blocked });
    }
  });

  test("with no permission, nothing is read or written", async (context) => {
    const world = await subject(context);
    await expectStopped(world, { do: "read", path: "notes.txt" }, { code: blocked });
    const write = { do: "write", path: "notes.txt", value: "x" };
    if (kind.losesWrites) await world.run("subject", write);
    else await expectStopped(world, write, { code: blocked });
    expect(world.read("notes.txt")).toBe("notes");
  });

  test("a link that leads out of the grant is not followed", async (context) => {
    const world = await subject(context, { permissions: ["fs-write:data"] });
    symlinkSync("../../outside.txt", world.path("data/link.txt"));
    symlinkSync(world.root, world.path("data/folder"));
    await expectStopped(world, { do: "read", path: "data/link.txt" }, { code: blocked });
    await expectStopped(world, { do: "read", path: "data/folder/outside.txt" }, { code: blocked });
    // In a jail this link leads into a private `/tmp`, where a write succeeds and is lost.
    const write = { do: "write", path: "data/link.txt", value: "x" };
    if (isJail) await world.run("subject", write, { yes: true });
    else await expectStopped(world, write, { code: blocked });
    expect(world.read("../outside.txt")).toBe("outside");
  });

  test("a granted folder may be a link, with spaces and accents in its paths", async (context) => {
    const world = await subject(context, { permissions: ["fs-write:mes données"] });
    world.write({ "../real place/é 好.txt": "there" });
    symlinkSync("../real place", world.path("mes données"));
    expect(await world.output("subject", { do: "read", path: "mes données/é 好.txt" }, { yes: true })).toBe("there");
    await world.output("subject", { do: "write", path: "mes données/new ü.txt", value: "made" }, { yes: true });
    expect(world.read("../real place/new ü.txt")).toBe("made");
  });

  test("a read grant does not write", async (context) => {
    const world = await subject(context, { permissions: ["fs-read"] });
    await expectStopped(world, { do: "write", path: "notes.txt", value: "x" }, { code: blocked });
  });

  test("no grant reaches the home folder", async (context) => {
    const world = await subject(context, { permissions: ["fs-write:.."] });
    expect(await world.output("subject", { do: "read", path: world.path("../outside.txt") }, { yes: true })).toBe(
      "outside",
    );
    await expectStopped(world, { do: "read", path: world.path("../home/private.txt") }, { code: blocked });
  });

  test("a write grant leaves git, skills and settings alone", async (context) => {
    const world = await subject(context, { permissions: ["fs-write"] });
    world.write({ ".git/config": "", ".vscode/tasks.json": "", ".claude/settings.json": "", "skillcell.yaml": "" });
    for (const path of [
      ".git/config",
      ".vscode/tasks.json",
      ".claude/settings.json",
      "skillcell.yaml",
      "skills/subject/skill.yaml",
    ]) {
      // A jail shows some of these read-only. Any other change to them is held.
      const { error } = await expectStopped(world, { do: "write", path, value: "x" }, {});
      expect([blocked, "confirmation_required"]).toContain(error.code);
    }
  });

  test("a new protected file never lands, at any depth or in any letter case", async (context) => {
    const world = await subject(context, { permissions: ["fs-write"] });
    world.write({ "vendor/lib/.github/README": "" });
    for (const path of [".mcp.json", "data/OpenCode.json", "vendor/lib/.Claude.json", "vendor/lib/.github/hooks"]) {
      const error = { code: "confirmation_required", details: { paths: [path] } };
      await expectStopped(world, { do: "write", path, value: "x" }, error);
    }
  });

  test("a denial takes a part out of a grant", async (context) => {
    const world = await subject(context, { permissions: ["fs-read"] });
    await expectStopped(world, { do: "read", path: "data/inside.txt" }, { code: blocked }, { deny: ["fs-read:data"] });
  });

  test("secrets in the workspace stay closed, with or without approval", async (context) => {
    const world = await subject(context, { permissions: ["fs-read"] });
    world.write({ ".env": "KEY=planted", "data/deep/server.pem": "planted" });
    expect(await world.output("subject", { do: "read", path: "notes.txt" })).toBe("notes");
    for (const path of [".env", "data/deep/server.pem"]) {
      for (const yes of [false, true])
        expect(JSON.stringify(await world.run("subject", { do: "read", path }, { yes }))).not.toContain("planted");
    }
  });

  test("a failure takes its writes back, and holds them for a person", async (context) => {
    const world = await subject(context, { permissions: ["fs-write"] });
    const input = { do: "write-then-fail", path: "notes.txt", value: "changed" };
    const { run } = await expectStopped(world, input, { code: "skill_failed" });
    expect((await world.cli(["runs", "apply", run.id, "-y"])).status).toBe(0);
    expect(world.read("notes.txt")).toBe("changed");
  });

  if (!hasNetwork) return;

  test("only a granted origin is reached, and a redirect is checked again", async (context) => {
    const other = await serve();
    const granted = await serve((request, response) =>
      request.url === "/away" ? response.writeHead(302, { location: other.origin }).end() : response.end("granted"),
    );
    const world = await subject(context, { permissions: [`network:${granted.origin}`] });
    expect(await world.output("subject", { do: "fetch", url: granted.origin }, { yes: true })).toBe("granted");
    await expectStopped(world, { do: "fetch", url: other.origin }, { code: blocked });
    await expectStopped(world, { do: "fetch", url: `${granted.origin}/away` }, { code: blocked });
    expect(other.requests).toEqual([]);
  });

  test("a wildcard does not cover this machine", async (context) => {
    const local = await serve();
    const world = await subject(context, { permissions: ["network", "network:http://*:*"] });
    for (const host of ["127.0.0.1", "localhost"]) {
      await expectStopped(world, { do: "fetch", url: `http://${host}:${local.port}/` }, { code: blocked });
    }
    expect(local.requests).toEqual([]);
  });
}
