import { createHash } from "node:crypto";
import { readFileSync } from "node:fs";
import { create } from "tar";
import { expect, test } from "vitest";
import { registryPins, wrongPins } from "../../src/packages/dependencies/npm-pins.js";
import { needs, REAL } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";
import { fails, locked, succeeds } from "./support.js";

/** `outer` gives its version and that of `inner`, which it knows by an alias. */
async function market(context) {
  needs(context, "npm");
  const [packages, archives, shelf] = [{}, {}, new World()];
  const { origin } = await serve(({ url }, response) => {
    const versions = packages[url.slice(1)];
    if (!versions) return response.end(archives[url]);
    response.end(JSON.stringify({ name: url.slice(1), versions }));
  });
  const publish = (name, version, more = {}, code = `module.exports = "${version}"`) => {
    shelf.write({ "package/package.json": { name, version, ...more }, "package/index.js": code });
    create({ sync: true, gzip: true, cwd: shelf.workspace, file: shelf.path("a.tgz") }, ["package"]);
    const [path, bytes] = [`/${name}/-/${name}-${version}.tgz`, readFileSync(shelf.path("a.tgz"))];
    const integrity = `sha512-${createHash("sha512").update(bytes).digest("base64")}`;
    archives[path] = bytes;
    packages[name] ??= {};
    packages[name][version] = { name, version, ...more, dist: { tarball: origin + path, integrity } };
  };
  const edges = { dependencies: { alias: "npm:inner@^1" }, optionalDependencies: { elsewhere: "1" } };
  publish("elsewhere", "1.0.0", { os: ["aix"] });
  publish("inner", "1.0.0");
  publish("outer", "1.0.0", edges, 'module.exports = "inner " + require("alias")');
  const code = 'import outer from "outer"; export default () => outer';
  const worldOf = (files = {}) =>
    new World({ "../user/.npmrc": `registry=${origin}/\npackage-lock=false`, ...files }).skill(
      "a",
      code,
      { dependencies: { outer: "^1" } },
      "..",
    );
  return { origin, publish, worldOf };
}

const RUN = ["run", "a", "--yes"];

test(
  "a fresh clone gets the locked packages, `update` moves them, and `rollback` takes that back",
  REAL,
  async (context) => {
    const { origin, publish, worldOf } = await market(context);
    const world = worldOf();
    await succeeds(world, ["add", "../a", "-y"]);
    const lock = world.read("skillcell.lock");
    expect(locked(world).a.dependencies["outer@^1"]).toMatchObject({
      alias: { name: "inner", version: "1.0.0", integrity: expect.stringMatching(/^sha512-/) },
    });
    expect(lock).not.toContain(origin);
    publish("inner", "1.1.0");

    const clone = worldOf({ "skillcell.lock": lock });
    await succeeds(clone, ["install", "--frozen"]);
    expect((await succeeds(clone, RUN)).output).toBe("inner 1.0.0");
    expect(await clone.output("a", {}, { yes: true })).toBe("inner 1.0.0");
    expect((await clone.cli(["update", "-y"])).stdout).toContain("new packages: inner@1.1.0");
    expect((await succeeds(clone, RUN)).output).toBe("inner 1.1.0");
    expect(await clone.output("a", {}, { yes: true })).toBe("inner 1.1.0");
    await succeeds(clone, ["rollback", "a"]);
    expect([await clone.output("a"), clone.read("skillcell.lock")]).toEqual(["inner 1.0.0", lock]);
  },
);

test("a lock file cannot swap a package, change its bytes, or leave it out", REAL, async (context) => {
  const { publish, worldOf } = await market(context);
  const world = worldOf();
  await succeeds(world, ["add", "../a", "-y"]);
  publish("other", "1.0.0");
  const { a } = locked(world);
  const pins = a.dependencies["outer@^1"];
  const lockWith = (dependencies) =>
    world.write({ "skillcell.lock": { lockVersion: 1, skills: { a: { ...a, dependencies } } } });
  for (const [outer, fault] of [
    [{ name: "other", version: "1.0.0" }, "`other` 1.0.0 is installed where `outer@^1` is wanted"],
    [{ ...pins.outer, integrity: pins.elsewhere.integrity }, "checksum"],
    [{ ...pins.outer, version: "2.0.0" }, "not what its ranges ask for"],
  ]) {
    lockWith({ "outer@^1": { ...pins, outer } });
    expect((await fails(world, RUN, "integrity")).message).toContain(fault);
  }
  lockWith(undefined);
  expect((await fails(world, ["install", "--frozen"], "integrity")).message).toContain("depends on `outer@^1`");
});

test("a pin names no address or path", () => {
  const one = { version: "1.0.0" };
  expect(registryPins({ a: { ...one, resolved: "file:../a", link: true } }, wrongPins)).toEqual({ a: one });
  const specs = ["https://example.com/b", "o/r", "file:b", "..", "b.tgz", "npm:b@https://example.com/b"];
  const faulty = [
    { "../a": one },
    { a: { version: "file:a" } },
    { a: { ...one, name: "https://example.com/a" } },
    ...specs.map((b) => ({ a: { ...one, dependencies: { b } } })),
    { a: { ...one, dependencies: { b: "1" }, peerDependencies: { b: "o/r" } } },
  ];
  for (const pins of faulty) expect(() => registryPins(pins, wrongPins)).toThrow(/do not hold/);
});
