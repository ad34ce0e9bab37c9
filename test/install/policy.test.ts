import { execFileSync } from "node:child_process";
import { readFileSync } from "node:fs";
import { create } from "tar";
import { expect, test } from "vitest";
import { parseSource } from "../../src/packages/sources/parse.js";
import { matchesSource } from "../../src/packages/sources/patterns.js";
import { checksumsOf } from "../../src/packages/sources/registry.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";
import { fails, locked, notes, Repository, succeeds, typed, under } from "./support.js";

const daysAgo = (days) => new Date(Date.now() - days * 86400e3).toISOString();
const WEEK = "policy: { minimumReleaseAge: 7d }";

function backdate(repository, days) {
  const identity = ["-c", "user.name=Test", "-c", "user.email=test@example.com"];
  const env = { ...process.env, GIT_COMMITTER_DATE: daysAgo(days) };
  execFileSync("git", [...identity, "commit", "-q", "--amend", "--no-edit"], { cwd: repository.path, env });
}

test.each([
  ["acme", "acme/skills", true],
  ["acme/*", "git@github.com:Acme/skills.git", true],
  ["https://github.com/acme/skills.git", "acme/skills/pdf#v1", true],
  ["git.example.com/team", "ssh://git@git.example.com/team/a.git", true],
  ["*.example.com", "https://files.example.com/a.zip", true],
  ["http://git.example.com", "http://git.example.com/a.git", true],
  ["npm:@acme/*", "@acme/a@^1", true],
  ["/base/vendor", "./vendor/a", true],
  ["/base/vendor", "file:///base/vendor/a.git", true],
  ["acme", "acme-two/skills", false],
  ["acme/skills", "acme/skills-two", false],
  ["acme", "https://github.com/acme/../other/a", false],
  ["acme", "https://github.com/acme/%2e%2e/other/a", false],
  ["acme", "https://github.com@other.example/acme/a", false],
  ["acme", "http://github.com/acme/a", false],
  ["*.example.com", "http://files.example.com/a.zip", false],
  ["*.example.com", "https://other.example/a.example.com/a.zip", false],
  ["*", "npm:a", false],
  ["npm:@acme", "npm:acme", false],
  ["/base/vendor", "./vendor/../a", false],
])("the pattern %s and the source %s: %s", (pattern, typedSource, expected) => {
  expect(matchesSource([pattern], parseSource(typedSource, "/base", "/base").source, "/base")).toBe(expected);
});

test("a registry that is named must be allowed as well as the package", () => {
  const { source } = parseSource("@acme/a", "/base", "/base", "https://npm.example.com");
  const lists = [["@acme"], ["npm.example.com"], ["@acme", "npm.example.com"]];
  expect(lists.map((patterns) => matchesSource(patterns, source, "/base"))).toEqual([false, false, true]);
});

test.each(["?", "#", "\\"])("an address whose host ends at %s before an `@` is no source", (mark) => {
  expect(() => parseSource(`https://other.example${mark}@github.com/acme/a`, "/base", "/base")).toThrow(/not a source/);
});

test("a source must be in every list, for `add`, `uses`, `install` and `run`, and is otherwise never contacted", async () => {
  const { origin, requests } = await serve();
  const world = new World({
    "../ok/a/SKILL.md": notes("a"),
    "../mine/b/SKILL.md": notes("b"),
    ...under("../ok/top", typed("top", "1.0.0", { uses: { far: `${origin}/far.tgz` } })),
    "skillcell.yaml": "policy: { allowedSources: [../ok, ../team] }",
    "../team/c/SKILL.md": notes("c"),
    "../user/.npmrc": `registry=${origin}/\n`,
  }).config("policy: { allowedSources: [../ok, ../mine] }");
  await succeeds(world, ["add", "../ok/a"]);
  for (const source of ["../mine/b", "../team/c", "../ok/top", `${origin}/a.tgz`])
    expect((await fails(world, ["add", source, "-y"], "untrusted")).hint).toContain("policy.allowedSources");
  await fails(world, ["run", "npm:a"], "untrusted");
  await succeeds(world, ["review", "../mine/b"]);
  world.config("policy: { allowedSources: [] }");
  await fails(world, ["install", "--frozen"], "untrusted");
  await succeeds(world, ["remove", "a"]);
  expect(requests).toEqual([]);
  await fails(world.config("policy: { allowedSources: ['acme/a#v1'] }"), ["list"], "invalid_config");
});

test("an allowed repository's old commit installs, and one on no branch or tag does not", async () => {
  const world = new World({ "skillcell.yaml": "policy: { allowedSources: [../upstream] }" });
  const repository = new Repository(world, { "SKILL.md": notes("a") });
  const old = repository.git("rev-parse", "HEAD");
  const tip = repository.commit({ "SKILL.md": notes("a", "Newer.") });
  const foreign = repository.commit({ "SKILL.md": notes("a", "From a fork.") });
  repository.git("update-ref", "refs/pull/1/head", foreign);
  repository.git("reset", "-q", "--hard", tip);
  expect((await fails(world, ["add", `${repository.url}#${foreign}`], "untrusted")).message).toContain(
    "no branch or tag",
  );
  await succeeds(world, ["add", `${repository.url}#${old}`]);
});

test("a young commit is not added, is held back by `update`, and is not restored from a lock file", async () => {
  const world = new World({ "skillcell.yaml": WEEK }).config("policy: { minimumReleaseAge: 1d }");
  const repository = new Repository(world, { "SKILL.md": notes("a") });
  backdate(repository, 3);
  expect((await fails(world, ["add", repository.url, "-y"], "untrusted")).details.minimumReleaseAge).toBe("7d");
  backdate(repository, 8);
  await succeeds(world, ["add", repository.url]);
  repository.commit({ "SKILL.md": notes("a", "Newer.") });
  expect(await succeeds(world, ["update", "-y"])).toMatchObject({ installed: [], heldBack: ["a"] });
  await fails(world, ["update", "a", "-y"], "untrusted");

  const careless = new World();
  await succeeds(careless, ["add", repository.url]);
  const committed = {
    "skillcell.lock": careless.read("skillcell.lock"),
    ".agents/skills/a/SKILL.md": notes("a", "Newer."),
  };
  await fails(new World({ ...committed, "skillcell.yaml": WEEK }), ["install", "--frozen"], "untrusted");
});

test("a source with no date is refused, and only the file that sets an age can make an exception to it", async () => {
  const world = new World({ "../a/SKILL.md": notes("a") }).config(WEEK);
  world.write({ "skillcell.yaml": "policy: { minimumReleaseAge: 1d, minimumReleaseAgeExclude: [../a] }" });
  expect((await fails(world, ["add", "../a", "-y"], "untrusted")).message).toContain("does not say when");
  await succeeds(world.config("{}"), ["add", "../a"]);
});

test("npm gives the newest version that is old enough, never a downgrade, and none without a time", async () => {
  const world = new World();
  const [versions, archives] = [{}, {}];
  let time = { "1.0.0": daysAgo(30), "1.1.0": daysAgo(1) };
  const { origin } = await serve(({ url }, response) =>
    response.end(archives[url] ?? JSON.stringify({ versions, time, "dist-tags": { latest: "1.1.0" } })),
  );
  for (const version of Object.keys(time)) {
    world.write({ "../package/SKILL.md": notes("a", version) });
    create({ sync: true, gzip: true, cwd: world.root, file: world.path("../a.tgz") }, ["package"]);
    archives[`/${version}.tgz`] = readFileSync(world.path("../a.tgz"));
    versions[version] = {
      version,
      dist: { tarball: `${origin}/${version}.tgz`, ...checksumsOf(archives[`/${version}.tgz`]) },
    };
  }
  const from = ["--registry", origin];
  await fails(world.config(WEEK), ["add", "npm:a@1.1.0", ...from], "untrusted");
  await succeeds(world, ["add", "npm:a", ...from]);
  expect(locked(world).a.resolved.release).toBe("1.0.0");
  await succeeds(world.config("{}"), ["update"]);
  await succeeds(world.config(WEEK), ["update"]);
  expect(locked(world).a.resolved.release).toBe("1.1.0");
  time = undefined;
  expect((await fails(new World().config(WEEK), ["add", "npm:a", ...from], "untrusted")).message).toContain(
    "does not say when",
  );
});
