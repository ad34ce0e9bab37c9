import { execFileSync, spawn } from "node:child_process";
import { chmodSync, existsSync, mkdirSync, readFileSync, renameSync, rmSync, statSync, symlinkSync } from "node:fs";
import { gzipSync } from "node:zlib";
import { Header } from "tar";
import { expect, test } from "vitest";
import { parseSource } from "../../src/packages/sources/parse.js";
import { checksumsOf } from "../../src/packages/sources/registry.js";
import { fails, locked, notes, Repository, succeeds, typed, under } from "../install/support.js";
import { needs, REAL } from "../support/processes.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const HUB = "https://github.com/o/r.git";

test.each([
  ["o/r", { source: { type: "git", location: HUB } }],
  ["o/r/skills/a#v1", { source: { location: HUB, path: "skills/a", ref: "v1" } }],
  [" o/r/skills/a/SKILL.md\n", { source: { location: HUB, path: "skills/a" } }],
  ["github:o/r@a", { source: { location: HUB }, skill: "a" }],
  ["o/r#feature/x@a", { source: { ref: "feature/x" }, skill: "a" }],
  ["https://github.com/o/r/tree/a/b/c", { source: { location: HUB }, refAndPath: "a/b/c" }],
  [
    "https://git.example/g/s/r/-/tree/main/a",
    { source: { location: "https://git.example/g/s/r.git" }, refAndPath: "main/a" },
  ],
  ["git@example.com:o/r.git#v1:a/b", { source: { location: "git@example.com:o/r.git", ref: "v1", path: "a/b" } }],
  ["https://me:secret@example.com/r.git", { text: "https://example.com/r.git" }],
  [
    "https://example.com/a.zip?v=1&token=secret",
    { source: { type: "archive", location: "https://example.com/a.zip?v=1" } },
  ],
  ["npm:a@^1", { source: { type: "npm", location: "a", ref: "^1" } }],
  ["@s/a", { source: { type: "npm", location: "@s/a" } }],
  ["/base/x/a.tgz", { source: { type: "archive", location: "./x/a.tgz" } }],
  ["../a", { source: { type: "folder", location: "../a" } }],
])("%s is read as a source", (text, expected) => {
  expect(parseSource(text, "/base", "/base")).toMatchObject(expected);
});

test.each(["", "word", "--upload-pack=x", "ext::sh -c a/b", "npm:../a"])("`%s` is no source", (text) => {
  expect(() => parseSource(text, "/base", "/base")).toThrow(/is not a source/);
});

test(
  "git, a folder, a tarball, a zip, a URL and a registry give the same bytes and modes, whatever git's settings",
  REAL,
  async (context) => {
    needs(context, "zip", ["-v"]);
    const world = new World({ "../user/.gitconfig": "[core]\nautocrlf = true\nhooksPath = ~/hooks\n" });
    const files = {
      "SKILL.md": notes("kit"),
      "scripts/run.sh": "#!/bin/sh\necho\n",
      "scripts/__init__.py": "",
      ".hidden": "a\r\nb\n",
      "ünï.bin": Uint8Array.from({ length: 256 }, (_, at) => at),
      "package.json": { scripts: { prepare: `touch ${world.path("ran")}`, postinstall: `touch ${world.path("ran")}` } },
    };
    const repository = new Repository(world, { ...files, "scripts/__pycache__/a.pyc": "x" });
    world.write({ "../user/hooks/reference-transaction": `#!/bin/sh\ntouch ${world.path("ran")}\n` });
    for (const path of ["../upstream/scripts/run.sh", "../user/hooks/reference-transaction"])
      chmodSync(world.path(path), 0o755);
    repository.commit();
    execFileSync("zip", ["-qr", "kit.zip", "upstream"], { cwd: world.root });
    const { path: tarball } = await succeeds(world, ["pack", "../upstream", "--out", "../kit.tgz"]);
    const archive = readFileSync(tarball);
    const { origin } = await serve(({ url }, response) => {
      const release = { version: "1.0.0", dist: { tarball: `${origin}/kit.tgz`, ...checksumsOf(archive) } };
      const packument = { versions: { "1.0.0": release }, "dist-tags": { latest: "1.0.0" } };
      response.end(url === "/kit" ? JSON.stringify(packument) : archive);
    });
    world.write({ "../user/.npmrc": `registry=${origin}/\n` });
    const sources = [repository.url, "../upstream", "../kit.tgz", "../kit.zip", `${origin}/kit.tgz`, "npm:kit"];
    await Promise.all(sources.map((source, at) => succeeds(world, ["add", source, "--as", `kit${at}`, "--yes"])));

    const expected = new World(files).tree();
    for (const at of sources.keys()) {
      expect(world.tree(`.agents/skills/kit${at}`)).toEqual(expected);
      const modes = ["scripts/run.sh", ".hidden"].map(
        (name) => statSync(world.path(`.agents/skills/kit${at}/${name}`)).mode & 0o100,
      );
      expect(modes).toEqual([0o100, 0]);
    }
    expect(Object.values(locked(world)).map(({ source }) => source)).toEqual(sources);
    expect(new Set(Object.values(locked(world)).map(({ digest }) => digest)).size).toBe(1);
    expect(existsSync(world.path("ran"))).toBe(false);
    expect((await world.output("kit3")).text).toBe("Do it.\n");
  },
);

test("a link within the source is copied, and one that leaves it, dangles or loops is named", async () => {
  const world = new World({ "../outside.txt": "private" });
  const repository = new Repository(world, { "skills/a/SKILL.md": notes("a"), "shared/text.md": "shared" });
  const links = {
    inside: "../../shared/text.md",
    folder: "../../shared",
    out: "../../../outside.txt",
    absolute: world.path("../outside.txt"),
    gone: "nothing",
    loop: "loop",
    up: "..",
  };
  for (const [name, target] of Object.entries(links)) symlinkSync(target, `${repository.path}/skills/a/${name}`);
  repository.commit();
  execFileSync("tar", ["-czf", "links.tgz", "upstream"], { cwd: world.root });
  for (const [name, source] of [
    ["one", repository.url],
    ["two", "../upstream"],
    ["three", "../links.tgz"],
  ]) {
    const { status, stderr } = await world.cli(["add", source, "--as", name]);
    expect([status, stderr.match(/(?<=skills\/a\/)\w+/g).sort()]).toEqual([
      0,
      ["absolute", "gone", "loop", "out", "up"],
    ]);
    expect(world.tree(`.agents/skills/${name}`)).toEqual({
      "SKILL.md": notes("a"),
      inside: "shared",
      folder: "/",
      "folder/text.md": "shared",
    });
  }
});

test("URL, ref, subpath and commit are each locked", async () => {
  const world = new World();
  const repository = new Repository(
    world,
    { "skills/a/SKILL.md": notes("a"), "skills/b/SKILL.md": notes("b") },
    "o/r.git",
  );
  const first = repository.git("rev-parse", "HEAD");
  repository.git("tag", "-am", "One", "v1");
  repository.git("checkout", "-qb", "feature/x");
  const second = repository.commit({ "skills/a/SKILL.md": notes("a", "New.") });
  world.write({
    "../user/.gitconfig": `[url "file://${world.root}/"]\ninsteadOf = https://github.com/\ninsteadOf = https://git.example/\n`,
    "../ssh": `#!/bin/sh\necho "$@" >> ${world.root}/ssh.log\nfor last; do :; done\nexec sh -c "$last"\n`,
  });
  chmodSync(world.path("../ssh"), 0o755);
  const env = { GIT_SSH_COMMAND: world.path("../ssh"), GIT_ALLOW_PROTOCOL: "file:ssh" };
  const ssh = `ssh://git@127.0.0.1:2222${repository.path}`;
  const cases = [
    ["https://github.com/o/r/tree/feature/x/skills/a", HUB, "feature/x", second],
    ["https://git.example/o/r/-/tree/feature/x/skills/a", "https://git.example/o/r.git", "feature/x", second],
    ["o/r/skills/a#v1", HUB, "v1", first],
    [`${ssh}#feature/x:skills/a`, ssh, "feature/x", second],
    [`${repository.url}#v1@a`, repository.url, "v1", first],
    [`${repository.url}/skills/a#${first.slice(0, 8)}`, repository.url, first.slice(0, 8), first],
  ];
  await Promise.all(cases.map(([source], at) => succeeds(world, ["add", source, "--as", `a${at}`], { env })));
  expect(Object.values(locked(world)).map(({ source, resolved }) => [source, resolved])).toEqual(
    cases.map(([source, location, ref, commit]) => [source, { type: "git", location, ref, path: "skills/a", commit }]),
  );
  expect(world.read("../ssh.log")).toContain("-p 2222");
  expect((await fails(world, ["add", `${repository.url}#nothing`], "not_found")).message).toContain(
    "couldn't find remote ref",
  );
});

/** Git's own HTTP back end, behind a login, with GitHub's release routes beside it. */
async function forge(world, token, archive) {
  const { origin, server } = await serve();
  server.removeAllListeners("request").on("request", (request, response) => {
    const { authorization = "" } = request.headers;
    const given = authorization.startsWith("Basic")
      ? atob(authorization.slice(6)).split(":")[1]
      : authorization.slice(7);
    if (given !== token) return response.writeHead(401, { "www-authenticate": 'Basic realm="git"' }).end();
    const [path, query = ""] = request.url.split("?");
    if (/releases\/(?:latest|tags\/v1)$/.test(path))
      return response.end(
        JSON.stringify({
          tag_name: "v1",
          assets: [
            { id: 1, name: "notes.txt" },
            { id: 2, name: "built.tgz" },
          ],
        }),
      );
    if (path.endsWith("releases/assets/2")) return response.end(archive);
    const cgi = {
      GIT_PROJECT_ROOT: world.root,
      GIT_HTTP_EXPORT_ALL: "1",
      PATH_INFO: path,
      QUERY_STRING: query,
      REQUEST_METHOD: request.method,
      CONTENT_TYPE: request.headers["content-type"],
    };
    const child = spawn("git", ["http-backend"], { env: { ...process.env, ...cgi } });
    request.pipe(child.stdin);
    child.stdout.toArray().then((chunks) => {
      const all = Buffer.concat(chunks);
      const end = all.indexOf("\r\n\r\n");
      response.writeHead(
        200,
        String(all.subarray(0, end))
          .split("\r\n")
          .flatMap((line) => line.split(": ")),
      );
      response.end(all.subarray(end + 4));
    });
  });
  return { origin };
}

test("a login is used and never locked, a missing one fails at once, and a release gives a missing entry", async () => {
  const bytes = Uint8Array.from({ length: 256 }, (_, at) => at);
  const world = new World(under("../built", { ...typed("tool", "1.0.0"), "run.sh": "#!/bin/sh\n", ".all": bytes }));
  chmodSync(world.path("../built/run.sh"), 0o755);
  const { path } = await succeeds(world, ["pack", "../built", "--out", "../"]);
  const repository = new Repository(world, { "skill.yaml": typed("tool", "1.0.0")["skill.yaml"] }, "o/r.git");
  new Repository(world, { "SKILL.md": notes("a") }, "o/notes.git");
  const { origin } = await forge(world, "s3cr3t-token", readFileSync(path));
  const env = {
    GITHUB_SERVER_URL: origin,
    GITHUB_API_URL: `${origin}/api`,
    GITHUB_TOKEN: "s3cr3t-token",
    GH_TOKEN: "",
  };

  const refused = await fails(world, ["add", "o/r"], "unavailable", { env: { ...env, GITHUB_TOKEN: "" } });
  expect(refused.message).toContain("could not read Username");
  expect((await fails(world, ["add", repository.url], "invalid_manifest")).message).toContain(
    "lacks its entry `execute.ts`",
  );
  await succeeds(world, ["add", `${origin.replace("//", "//me:s3cr3t-token@")}/o/notes.git`]);
  await succeeds(world, ["add", "o/r"], { env });
  expect(await world.output("tool")).toBe("1.0.0");
  expect(locked(world).tool.resolved).toMatchObject({ release: "v1", asset: "built.tgz" });
  expect(world.tree(".agents/skills/tool")).toEqual(world.tree("../built"));
  const isExecutable = (name) => (statSync(world.path(`.agents/skills/tool/${name}`)).mode & 0o100) !== 0;
  expect([isExecutable("run.sh"), isExecutable(".all")]).toEqual([true, false]);
  expect(readFileSync(world.path(".agents/skills/tool/.all"))).toEqual(Buffer.from(bytes));
  expect(JSON.stringify([world.tree(), world.tree("../home")])).not.toContain("s3cr3t");

  const clone = new World({ "skillcell.lock": world.read("skillcell.lock") });
  await succeeds(clone, ["install", "--frozen"], { env });
  expect(clone.tree(".agents")).toEqual(world.tree(".agents"));
});

function tarOf(entries) {
  const blocks = entries.map((entry) => {
    const header = new Header({ type: "File", size: 0, mode: 0o644, ...entry });
    header.encode();
    return header.block;
  });
  return gzipSync(Buffer.concat([...blocks, Buffer.alloc(1024)]));
}

test("an archive that leaves its folder, is too large, or is cut short installs nothing", async () => {
  const cases = {
    "up.tgz": [tarOf([{ path: "a/../../escaped" }]), "integrity"],
    "absolute.tgz": [tarOf([{ path: "/escaped" }]), "integrity"],
    "large.tgz": [tarOf([{ path: "a/large", size: 600 * 2 ** 20 }]), "resource_exhausted"],
    "many.tgz": [tarOf(Array.from({ length: 20_001 }, (_, at) => ({ path: `a/${at}` }))), "resource_exhausted"],
    "short.tgz": [tarOf([{ path: "a/SKILL.md" }]).subarray(0, 40), "integrity"],
    "text.zip": ["PK, but no zip", "integrity"],
    "empty.tgz": ["", "integrity"],
  };
  const world = new World(Object.fromEntries(Object.entries(cases).map(([name, [bytes]]) => [`../${name}`, bytes])));
  await Promise.all(Object.entries(cases).map(([name, [, code]]) => fails(world, ["add", `../${name}`], code)));
  expect(world.tree()).toEqual({});
});

test("a project that is moved still installs from its relative folder", async () => {
  const world = new World({ "project/vendor/a/SKILL.md": notes("a") });
  await succeeds(world, ["add", world.path("project/vendor/a")], { cwd: "project" });
  expect(world.read("project/skillcell.lock")).not.toContain(world.root);
  renameSync(world.path("project"), world.path("moved"));
  for (const path of ["moved/.agents", "../home"]) rmSync(world.path(path), { recursive: true });
  await succeeds(world, ["install", "--frozen"], { cwd: "moved" });
  expect(world.read("moved/.agents/skills/a/SKILL.md")).toBe(notes("a"));

  world.write({ "moved/vendor/a/SKILL.md": notes("a", "Moved on.") });
  for (const path of ["moved/.agents", "../home"]) rmSync(world.path(path), { recursive: true });
  const lock = world.read("moved/skillcell.lock");
  await fails(world, ["install"], "integrity", { cwd: "moved" });
  expect(world.read("moved/skillcell.lock")).toBe(lock);
});

test("`install` fails, and keeps the lock, where a rewritten history or a new archive has lost the locked bytes", async () => {
  const world = new World({ "../b/SKILL.md": notes("b") });
  const repository = new Repository(world, { "SKILL.md": notes("a") });
  const pack = () => execFileSync("tar", ["-czf", "b.tgz", "b"], { cwd: world.root });
  pack();
  await succeeds(world, ["add", repository.url, "../b.tgz"]);
  world.write({ "../b/SKILL.md": notes("b", "New."), "../upstream/SKILL.md": notes("a", "New.") });
  pack();
  repository.git("commit", "-qa", "--amend", "--no-edit");
  repository.git("reflog", "expire", "--expire=now", "--all");
  repository.git("gc", "-q", "--prune=now");
  for (const [name, code] of [
    ["a", "not_found"],
    ["b", "integrity"],
  ]) {
    const clone = new World({ "skillcell.lock": { lockVersion: 1, skills: { [name]: locked(world)[name] } } });
    const before = clone.write({ "../b.tgz": readFileSync(world.path("../b.tgz")) }).tree();
    await fails(clone, ["install"], code);
    expect(clone.tree()).toEqual(before);
  }
});

test("nothing is lost where the destination is the source, another's folder, or a link out of the workspace", async () => {
  const world = new World({ ".agents/skills/a/SKILL.md": notes("a", "Mine."), "../a/SKILL.md": notes("a") });
  const before = world.tree();
  await fails(world, ["add", "./.agents/skills/a"], "conflict");
  await fails(world, ["add", "../a"], "conflict");
  await fails(world, ["remove", "a"], "not_found");
  expect(world.tree()).toEqual(before);
  const { stderr } = await world.cli(["add", "../a", "--force"]);
  expect(world.read(`${/kept in `(.+)`/.exec(stderr)[1]}/SKILL.md`)).toContain("Mine.");

  mkdirSync(world.path("cloned/.git"), { recursive: true });
  symlinkSync(world.user, world.path("cloned/.agents"));
  await fails(world, ["add", "../../a"], "permission_denied", { cwd: "cloned" });
  expect(world.tree("../user")).toEqual({});
});

test("a path that also reads as a repository is refused, and a manifest stands for its folder", async () => {
  const world = new World({ "vendor/a/SKILL.md": notes("a") });
  const env = { GITHUB_SERVER_URL: `file://${world.root}` };
  expect((await fails(world, ["add", "vendor/a"], "usage", { env })).hint).toBe(
    "Write `./vendor/a` or `github:vendor/a`.",
  );
  await succeeds(world, ["add", "./vendor/a/SKILL.md", "--agent", "*"]);
  expect(locked(world).a).toMatchObject({
    source: "./vendor/a",
    agents: expect.arrayContaining(["claude-code", "roo"]),
  });
});

test("a script that becomes executable is an update, and its mode is locked", async () => {
  const world = new World({ "../a/SKILL.md": notes("a"), "../a/run.sh": "" });
  const mode = () => statSync(world.path(".agents/skills/a/run.sh")).mode & 0o100;
  await succeeds(world, ["add", "../a", "--yes"]);
  const first = world.read("skillcell.lock");
  chmodSync(world.path("../a/run.sh"), 0o755);
  await succeeds(world, ["update", "-y"]);
  expect([mode(), locked(world).a.executables]).toEqual([0o100, ["run.sh"]]);
  await succeeds(world.write({ "skillcell.lock": first }), ["install"]);
  expect(mode()).toBe(0);
});
