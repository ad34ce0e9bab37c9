import { execFileSync } from "node:child_process";
import { createHash } from "node:crypto";
import { existsSync, mkdirSync, readdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { outsideReferences } from "../../src/manifest/outside-references.js";
import { rateLimitError } from "../../src/packages/sources/download.js";
import { readMarketplace } from "../../src/packages/sources/marketplace.js";
import { parseSource } from "../../src/packages/sources/parse.js";
import { submoduleItem } from "../../src/packages/sources/submodules.js";
import { clashIn, TreeWalker } from "../../src/packages/sources/tree.js";
import { indexItems } from "../../src/packages/sources/well-known.js";
import { fails, locked, notes, Repository, succeeds, under } from "../install/support.js";
import { needs, REAL } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const MARKETPLACE = ".claude-plugin/marketplace.json";
const installed = (world) => readdirSync(world.path(".agents/skills")).sort();
const textOf = (world, name) => world.read(`.agents/skills/${name}/SKILL.md`);
const reasons = ({ leftOut }) => Object.fromEntries(leftOut.map(({ what, reason }) => [what, reason]));
const digest = (bytes) => `sha256:${createHash("sha256").update(bytes).digest("hex")}`;

function walkerOf(files, location = "https://git.example/o/r.git") {
  const bytes = (path) => Buffer.from(typeof files[path] === "string" ? files[path] : JSON.stringify(files[path]));
  const items = new Map(Object.keys(files).map((path) => [path, { size: bytes(path).length }]));
  return new TreeWalker({ items, read: async (paths) => paths.map(bytes), source: { type: "git", location } });
}

async function restoresAlike(world) {
  const clone = new World({ "skillcell.lock": world.read("skillcell.lock") });
  await succeeds(clone, ["install", "--frozen"]);
  expect(clone.tree(".agents")).toEqual(world.tree(".agents"));
}

describe("plugins", () => {
  const plugins = {
    [MARKETPLACE]: {
      plugins: [
        { name: "db", source: "./plugins/db" },
        { name: "web", source: "./plugins/web" },
        { name: "docs", source: "./", skills: ["./skills/pdf", "./skills/gone"] },
        { name: "far", source: { source: "github", repo: "o/far" } },
      ],
    },
    "plugins/db/skills/setup/SKILL.md": notes("setup", "Database."),
    "plugins/db/commands/go.md": "",
    "plugins/web/skills/setup/SKILL.md": notes("setup", "Web."),
    "plugins/web/skills/pdf/SKILL.md": notes("pdf"),
    "skills/pdf/SKILL.md": notes("pdf"),
    "skills/loose/forms/SKILL.md": notes("forms"),
    ".cursor/skills/pdf/SKILL.md": notes("pdf", "For Cursor."),
    "skills/loose/SKILL.md": notes("loose"),
    "dist/notes.skill": "",
    "node_modules/x/SKILL.md": notes("x"),
  };

  test("`--list` groups by plugin, and `--all` installs or names every skill", async () => {
    const world = new World(under("../market", plugins));
    const { stdout } = await world.cli(["add", "../market", "--list"]);
    expect(stdout.match(/^\S+ +\S+/gm).map((row) => row.replace(/ +/, " "))).toEqual([
      ...["PLUGIN NAME", "db db:setup", "docs pdf", "web web:pdf", "web web:setup"],
      ...["- loose", "- forms", "- ./.cursor/skills/pdf"],
    ]);
    const outcome = await succeeds(world, ["add", "../market", "--all"]);
    expect(installed(world)).toEqual(["db-setup", "forms", "loose", "pdf", "web-setup"]);
    expect(textOf(world, "web-setup")).toContain("Web.");
    expect(reasons(outcome)).toEqual({
      "`dist/notes.skill`": expect.stringContaining("an archive"),
      "`node_modules/x`": "it is in `node_modules`",
      "A part of the plugin `db`": "its commands are not skills",
      "`skills/gone`": expect.stringContaining("`docs` lists it"),
      "The plugin `far`": expect.stringContaining("`--plugin far`"),
      "`web:pdf`": "it repeats `skills/pdf`",
      "`./.cursor/skills/pdf`": "it repeats `skills/pdf`",
    });
  });

  test("two skills of one name are chosen by plugin or path, and an update never swaps them", async () => {
    const world = new World(under("../market", plugins));
    const [{ hint }] = await Promise.all([
      fails(world, ["add", "../market", "--skill", "setup"], "usage"),
      succeeds(world, ["add", "../market", "--plugin", "db"]),
    ]);
    expect(hint).toContain("`db:setup`, `web:setup`");
    expect(locked(world)).toEqual({ setup: expect.objectContaining({ plugin: "db" }) });
    rmSync(world.path("../market/plugins/db/skills"), { recursive: true });
    await fails(world, ["update", "setup", "-y"], "not_found");
    expect(await succeeds(world, ["update", "-y"])).toMatchObject({ installed: [], gone: ["setup"] });
    world.write(under("../market", plugins));
    await succeeds(world, ["add", "../market", "--skill", "plugins/web/skills/setup,db:setup"]);
    expect(installed(world)).toEqual(["setup", "web-setup"]);
    expect(textOf(world, "setup")).toContain("Database.");
  });

  test(
    "a plugin in another repository is locked there, follows its marketplace, and obeys the policy",
    REAL,
    async () => {
      const world = new World();
      const far = new Repository(world, { "kit/skills/a/SKILL.md": notes("a"), "other/SKILL.md": notes("b") }, "far");
      const listing = (sha) => ({
        [MARKETPLACE]: { plugins: [{ name: "far", source: { source: "git-subdir", url: far.url, path: "kit", sha } }] },
      });
      const first = far.git("rev-parse", "HEAD");
      const second = far.commit({ "kit/skills/a/SKILL.md": notes("a", "Second.") });
      far.commit({ "kit/skills/a/SKILL.md": notes("a", "Third.") });
      const market = new Repository(world, listing(first), "market");
      expect((await fails(world, ["add", market.url, "--all"], "not_found")).hint).toContain("`--plugin far`");
      world.config({ policy: { allowedSources: [market.url] } });
      await fails(world, ["add", market.url, "--plugin", "far"], "untrusted");
      expect((await succeeds(world, ["review", market.url, "--plugin", "far"])).skills).toMatchObject([{ name: "a" }]);

      await succeeds(world.config({}), ["add", market.url, "--plugin", "far"]);
      expect(locked(world).a).toMatchObject({
        resolved: { location: far.url, path: "kit/skills/a", commit: first },
        plugin: "far",
        marketplace: { location: market.url },
      });
      await restoresAlike(world);
      market.commit(listing(second));
      await succeeds(world, ["update"]);
      expect(textOf(world, "a")).toContain("Second.");
      await succeeds(world, ["rollback", "a"]);
      expect(textOf(world, "a")).toBe(notes("a"));
      market.commit({ [MARKETPLACE]: { plugins: [{ name: "far", source: { source: "url", url: market.url } }] } });
      await fails(world, ["update"], "conflict");
    },
  );

  test.each([
    ["fmt", { folder: "plugins/fmt" }],
    [".\\plugins\\fmt\\", { folder: "plugins/fmt" }],
    [{ source: "local", path: "./plugins/fmt" }, { folder: "plugins/fmt" }],
    ["./", { folder: "" }],
    ["../../up", { problem: expect.stringContaining("no such folder") }],
    [{ source: "github", repo: "o/x", ref: "v1", sha: "abc1234" }, { request: { source: { ref: "abc1234" } } }],
    [{ source: "url", url: "https://git.example/x" }, { request: { source: { type: "git" }, mayBeSite: false } }],
    [{ source: "npm", package: "@a/b", version: "^2" }, { request: { source: { location: "@a/b", ref: "^2" } } }],
    [{ source: "url", url: "file:///etc/x" }, { problem: expect.stringContaining("not a remote") }],
    [{ source: "github", repo: "o/x", ref: 1.1 }, { problem: "its `ref` is not text" }],
    [{ source: "pip", package: "x" }, { problem: expect.stringContaining('"pip"') }],
  ])("the plugin source %j is read", async (source, expected) => {
    const file = { metadata: { pluginRoot: "./plugins" }, plugins: [{ name: "p", source }] };
    const walker = walkerOf({ [MARKETPLACE]: `\uFEFF${JSON.stringify(file)}`, "plugins/fmt/a": "" });
    expect((await readMarketplace(walker, "")).plugins).toMatchObject([expected]);
  });
});

test("skills under a root `SKILL.md` are listed, named when it is added alone, and installed by `--all`", async () => {
  const world = new World(under("../kit", { "SKILL.md": notes("kit"), "skills/a/SKILL.md": notes("a") }));
  const [{ skills }, alone] = await Promise.all([
    succeeds(world, ["add", "../kit", "--list"]),
    succeeds(world, ["add", "../kit", "-y"]),
  ]);
  expect([skills.map(({ name }) => name), installed(world)]).toEqual([["kit", "a"], ["kit"]]);
  expect(Object.keys(reasons(alone))).toEqual(["`a`"]);
  await succeeds(world, ["add", "../kit", "--all"]);
  expect(installed(world)).toEqual(["a", "kit"]);
});

describe("submodules", () => {
  function pin(repository, path, { url, git }, written = url) {
    repository.git("config", "-f", ".gitmodules", `submodule.${path}.path`, path);
    repository.git("config", "-f", ".gitmodules", `submodule.${path}.url`, written);
    repository.git("update-index", "--add", "--cacheinfo", `160000,${git("rev-parse", "HEAD")},${path}`);
    mkdirSync(`${repository.path}/${path}`, { recursive: true });
    repository.commit();
  }
  const target = (repository) => ({ url: repository.url, git: repository.git.bind(repository) });

  test("they are installed at the pinned commit, and the lock file and the policy cover them", REAL, async () => {
    const world = new World();
    const inner = new Repository(world, { "SKILL.md": notes("inner") }, "inner");
    const data = new Repository(world, { "rows.csv": "1\n" }, "data");
    const outer = new Repository(world, { "skills/plain/SKILL.md": notes("plain") }, "outer");
    symlinkSync("../../vendor/data", `${outer.path}/skills/plain/data`);
    pin(outer, "skills/inner", target(inner), "../inner");
    pin(outer, "vendor/data", target(data));
    pin(outer, "skills/gone", target(data), "../gone");
    inner.commit({ "SKILL.md": notes("inner", "Newer.") });

    expect(reasons(await succeeds(world, ["add", "../outer", "--list"]))["`skills/inner`"]).toContain("a submodule");
    expect(reasons(await succeeds(world, ["add", outer.url, "--all"]))).toEqual({
      "`skills/gone`": expect.stringContaining("Cannot fetch"),
    });
    expect([textOf(world, "inner"), world.read(".agents/skills/plain/data/rows.csv")]).toEqual([notes("inner"), "1\n"]);
    expect(locked(world).inner).toMatchObject({
      resolved: { location: outer.url },
      includes: [{ location: inner.url }],
    });
    expect((await succeeds(world, ["review", outer.url])).skills.map(({ name }) => name)).toEqual(["inner", "plain"]);
    await restoresAlike(world);

    pin(outer, "skills/inner", target(inner), "../inner");
    await succeeds(world, ["update"]);
    expect(textOf(world, "inner")).toContain("Newer.");
    await succeeds(world, ["rollback", "inner"]);
    expect(textOf(world, "inner")).toBe(notes("inner"));

    world.config({ policy: { allowedSources: [outer.url] } });
    await fails(world, ["install", "--frozen"], "untrusted");
    await fails(world, ["add", outer.url, "--skill", "inner"], "untrusted");
    rmSync(data.path, { recursive: true });
    await fails(world.config({}), ["update", "plain", "-y"], "not_found");
    expect(existsSync(world.path(".agents/skills/plain/data/rows.csv"))).toBe(true);
  });

  test("a lock file from before submodules were fetched still gives its digest", REAL, async () => {
    const world = new World();
    const data = new Repository(world, { "rows.csv": "1\n" }, "data");
    const outer = new Repository(world, { "SKILL.md": notes("a") }, "outer");
    pin(outer, "data", target(data));
    await succeeds(world.config({ policy: { allowedSources: [outer.url] } }), ["add", outer.url]);
    expect(locked(world).a.includes).toBeUndefined();
    await restoresAlike(world);
  });

  test.each([
    ["../x.git", "https://me:pw@git.example/o/r.git", "https://git.example/o/x.git"],
    ["../../p/x", "git@git.example:o/r.git", "git@git.example:p/x"],
    ["./x", "https://git.example/o/r", "https://git.example/o/r/x"],
    ["../../../other.example/x", "https://git.example/o/r", undefined],
    ["/srv/x", "https://git.example/o/r", undefined],
    ["file:///srv/x", "https://git.example/o/r", undefined],
    ["ext::sh", "https://git.example/o/r", undefined],
  ])("the URL %s in %s is %s", (url, outer, location) => {
    expect(submoduleItem(url, "abc", outer).mount?.source.location).toBe(location);
  });
});

describe("sites", () => {
  async function site(pages) {
    const home = "<!doctype html><title>Home</title>";
    return serve(({ url }, response) =>
      url.includes("/info/refs") ? response.writeHead(404).end() : response.end(pages[url] ?? home),
    );
  }

  test("an index of files is installed, locked by digest, updated and rolled back", REAL, async () => {
    const at = "/docs/.well-known/skills";
    const skills = [
      { name: "a", files: ["SKILL.md", "ref/b c.md"] },
      { name: "lost", files: ["SKILL.md"] },
    ];
    const pages = { [`${at}/index.json`]: JSON.stringify({ skills }), [`${at}/a/SKILL.md`]: notes("a") };
    pages[`${at}/a/ref/b%20c.md`] = "B";
    const [{ origin }, world] = [await site(pages), new World()];
    expect(reasons(await succeeds(world, ["add", `${origin}/docs`]))["`lost`"]).toContain("is a web page");
    expect(locked(world).a.resolved).toEqual({ type: "well-known", location: `${origin}/docs`, path: "a" });
    expect(world.read(".agents/skills/a/ref/b c.md")).toBe("B");
    await restoresAlike(world);

    pages[`${at}/a/SKILL.md`] = notes("a", "Newer.");
    await fails(new World({ "skillcell.lock": world.read("skillcell.lock") }), ["install", "--frozen"], "integrity");
    await succeeds(world, ["update"]);
    expect(textOf(world, "a")).toContain("Newer.");
    await succeeds(world, ["rollback", "a"]);
    expect(textOf(world, "a")).toBe(notes("a"));
  });

  test("an index of artifacts is checked against its digests, and a host that the policy lacks is not asked", async () => {
    const world = new World({ "../b/SKILL.md": notes("b") });
    const archive = execFileSync("tar", ["-czf", "-", "SKILL.md"], { cwd: world.path("../b") });
    const other = await site({ "/c.md": notes("c") });
    const skills = [
      { name: "a", type: "skill-md", url: "a/SKILL.md", digest: digest(notes("a")) },
      { name: "b", type: "archive", url: "/b.tar.gz", digest: digest(archive) },
      { name: "c", type: "skill-md", url: `${other.origin}/c.md`, digest: digest(notes("c")) },
      { name: "d", type: "skill-md", url: "a/SKILL.md", digest: digest("other") },
    ];
    const { origin } = await site({
      "/.well-known/agent-skills/index.json": JSON.stringify({ skills }),
      "/.well-known/agent-skills/a/SKILL.md": notes("a"),
      "/b.tar.gz": archive,
    });
    world.config({ policy: { allowedSources: [origin] } });
    expect(reasons(await succeeds(world, ["add", origin, "--all"]))).toEqual({
      "`c`": expect.stringContaining("The policy does not allow"),
      "`d`": expect.stringContaining("does not have the digest"),
    });
    expect([installed(world), other.requests]).toEqual([["a", "b"], []]);
  });

  test("a broken entry is named and hides no other, and an unknown format is refused", () => {
    const read = (index) => indexItems(Buffer.from(JSON.stringify(index)), "https://s.example/x/index.json");
    const good = { name: "a", files: ["SKILL.md"] };
    const items = read({ skills: [good, good, { name: "../x" }, null, { name: "b", url: "b.zip", type: "archive" }] });
    expect([...items].map(([name, { mount }]) => [name, mount?.text])).toEqual([
      ["a", "https://s.example/x/a"],
      ...["entry 2", "entry 3", "entry 4", "b"].map((name) => [name, undefined]),
    ]);
    expect(() => read({ $schema: "https://s.example/9", skills: [] })).toThrow(/unknown format/);
  });
});

test.each([
  ["https://s.example", { source: { type: "well-known", location: "https://s.example" } }],
  ["https://s.example/.well-known/skills/index.json", { source: { location: "https://s.example/.well-known/skills" } }],
  ["https://s.example/.well-known/skills/a/SKILL.md", { source: { type: "well-known" }, skill: "a" }],
  ["https://s.example/team/repo", { source: { type: "git" }, mayBeSite: true }],
  ["https://github.com/o/r.skill", { source: { type: "git" }, mayBeSite: false }],
  ["o/r.skill", { source: { type: "git" } }],
  ["https://s.example/notes.skill", { source: { type: "archive" } }],
])("%s is read as a source", (text, expected) => {
  expect(parseSource(text, "/base", "/base")).toMatchObject(expected);
});

test("a zip named `notes.skill` is installed, and a name in the zip's own code page is read", REAL, async (context) => {
  needs(context, "zip", ["-v"]);
  const world = new World({ "../notes/SKILL.md": notes("notes"), "../notes/cafX.md": "" });
  execFileSync("zip", ["-qr", "notes.zip", "notes"], { cwd: world.root });
  const zip = readFileSync(world.path("../notes.zip"), "latin1").replaceAll("cafX", "caf\x82");
  await succeeds(world.write({ "notes.skill": Buffer.from(zip, "latin1") }), ["add", "notes.skill"]);
  expect(Object.keys(world.tree(".agents/skills/notes")).sort()).toEqual(["SKILL.md", "café.md"]);
  expect(locked(world).notes.resolved).toEqual({ type: "archive", location: "./notes.skill" });
});

test("what a skill names outside its folder is reported by `add` and `validate`", async () => {
  const body = "Read [the rules](../../shared/rules.md) and `../../shared/more.md`. Import `../example.js`.";
  const pointer = "version https://git-lfs.github.com/spec/v1\n";
  const files = { "skills/a/SKILL.md": notes("a", body), "shared/rules.md": "", "shared/more.md": "" };
  const world = new World(under("../kit", { ...files, "skills/a/model.bin": pointer }));
  const [added, checked] = await Promise.all([
    world.cli(["add", "../kit", "-y"]),
    world.json(["validate", "../kit/skills/a"]),
  ]);
  expect((added.stdout + added.stderr).match(/\w+\.(?:md|js|bin)\b(?<!SKILL\.md)/g).sort()).toEqual([
    "model.bin",
    "more.md",
    "rules.md",
  ]);
  expect(checked.warnings.map(({ message }) => message.split("`")[1])).toEqual([
    "../../shared/rules.md",
    "../../shared/more.md",
  ]);
});

test("a skill's own file is not called left out when a path from its plugin names it", async () => {
  const files = { "SKILL.md": notes("a", "Run `$CLAUDE_PLUGIN_ROOT/skills/a/scripts/x.sh`."), "scripts/x.sh": "" };
  const { stdout, stderr } = await new World(under("../kit/skills/a", files)).cli(["add", "../kit", "-y"]);
  expect(stdout + stderr).toContain("The file is `scripts/x.sh` in the skill's folder.");
  expect(stdout + stderr).not.toContain("left out");
});

test("a path counts as outside only if it leaves the skill's folder", () => {
  const text = "[a](../SKILL.md) [b](../../b.md#x) {baseDir}/../c.sh. $CLAUDE_PLUGIN_ROOT/d.sh a/../e ../../..";
  expect(outsideReferences("ref/x.md", text).map(({ target, isLink }) => [target, isLink])).toEqual([
    ["../b.md", true],
    ["../c.sh", false],
    [undefined, false],
  ]);
});

test("names that macOS takes for one are refused, and the source's other skills are installed", REAL, async () => {
  expect(
    [
      ["Docs/a", "docs/b"],
      ["Docs", "docs/b"],
      ["é", "e\u0301"],
      ["a/b", "a/c"],
    ].map((paths) => !!clashIn(paths)),
  ).toEqual([true, true, true, false]);
  const world = new World();
  const repository = new Repository(world, { "a/SKILL.md": notes("a"), "a/notes.md": "", "b/SKILL.md": notes("b") });
  const blob = repository.git("rev-parse", "HEAD:a/notes.md");
  repository.git("update-index", "--add", "--cacheinfo", `100644,${blob},a/Notes.md`);
  repository.git("commit", "-qm", "Change");
  const { message } = await fails(world, ["add", repository.url, "--skill", "a"], "invalid_manifest");
  expect(message).toContain("`Notes.md` and `notes.md`");
  expect(Object.keys(reasons(await succeeds(world, ["add", repository.url, "--all"])))).toEqual(["`a`"]);
});

test("a rate limit is retryable, with its time and `GITHUB_TOKEN`, and any other 403 is not one", async () => {
  const spent = { "x-ratelimit-remaining": "0", "x-ratelimit-reset": "2000000000", "x-github-request-id": "1" };
  const { origin } = await serve((_request, response) => response.writeHead(403, spent).end());
  expect(await fails(new World(), ["add", `${origin}/a.zip`], "unavailable")).toMatchObject({
    retryable: true,
    hint: expect.stringMatching(/2033-05-18T03:33:20.*GITHUB_TOKEN/),
  });
  const { details } = rateLimitError("https://s.example", 429, new Headers({ "retry-after": "60" }));
  expect(Date.parse(details.retryAt) - Date.now()).toBeGreaterThan(50_000);
  expect(rateLimitError("https://s.example", 403, new Headers({ "x-ratelimit-remaining": "9" }))).toBeUndefined();
});

test("a blob that the remote lacks is reported in plain text", async () => {
  const world = new World();
  const repository = new Repository(world, { "SKILL.md": notes("a") });
  const blob = repository.git("rev-parse", "HEAD:SKILL.md");
  rmSync(`${repository.path}/.git/objects/${blob.slice(0, 2)}/${blob.slice(2)}`);
  const { error } = await world.json(["add", repository.url]);
  expect(error.message).toMatch(/^Cannot fetch \P{Cc}+$/u);
});
