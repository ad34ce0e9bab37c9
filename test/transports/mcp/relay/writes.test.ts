/** @module-tag real */
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { closeSync, existsSync, mkdirSync, openSync } from "node:fs";
import { beforeEach, expect, test } from "vitest";
import { descendants, needs } from "../../../support/processes.js";
import { connect, withServer } from "./support.js";

beforeEach((context) => needs(context, "bwrap"));

const WAIT = { timeout: 20_000 };
const append = (path, text) => `const old = fs.existsSync("${path}") ? fs.readFileSync("${path}") : "";
  fs.writeFileSync("${path}.1f.tmp", old + "${text}");
  fs.renameSync("${path}.1f.tmp", "${path}");
  return ++state.count`;

test("a protected path that a server makes is held, and one that the user makes between calls stays", async () => {
  const world = await withServer({ permissions: ["fs-write"] });
  const client = await connect(world);
  expect(await client.run('state.count = 1; fs.writeFileSync(".mcp.json", "{}")')).toMatch(/^confirmation_required/);
  expect(existsSync(world.path(".mcp.json"))).toBe(false);
  expect(await client.text("add")).toBe("2");
  const isPaused = ({ command, state }) => /^\S*node .*server.cjs/.test(command) && state === "T";
  await expect.poll(() => descendants(client.child.pid).some(isPaused), WAIT).toBe(true);
  world.write({ ".vscode/tasks.json": "mine", ".env": "KEY=a-planted-value" });
  const answer = await client.run('return fs.readFileSync(".env")');
  expect(answer).toContain("state was lost");
  expect([answer.includes("a-planted-value"), world.read(".vscode/tasks.json")]).toEqual([false, "mine"]);
});

test("the last run after a session is the call that wrote, and the requests around it leave no record", async () => {
  const world = await withServer({ permissions: ["fs-write"] });
  const client = await connect(world);
  await client.text("add");
  await client.run('fs.writeFileSync("made.txt", "x")');
  client.child.stdin.end();
  await once(client.child, "close");
  expect((await world.json(["runs", "list"])).runs.map(({ skill }) => skill)).toEqual(["s:run", "s:add"]);
});

const SAVE_LATER = (name) => `setTimeout(() => fs.writeFileSync("${name}", "saved"), 400); return 1`;

test("a save that a server puts off is made with no further request", async () => {
  const world = await withServer({ permissions: ["fs-write"] });
  const client = await connect(world);
  await client.run(SAVE_LATER("notes.json"));
  await expect.poll(() => world.tree()["notes.json"], WAIT).toBe("saved");
});

test("such a save is made before `run` ends, and is checked like any other", async () => {
  const world = await withServer({ permissions: ["fs-write"] });
  await world.cli(["run", "s"]);
  const run = (name) => world.cli(["run", "s:run", "--input", JSON.stringify({ code: SAVE_LATER(name) })]);
  expect([(await run("notes.json")).status, world.read("notes.json")]).toEqual([0, "saved"]);
  expect([(await run(".mcp.json")).stderr, world.tree()[".mcp.json"]]).toEqual([
    expect.stringContaining("runs apply"),
    undefined,
  ]);
});

test("with `background`, a server that writes keeps running, and a protected path still does not stay", async () => {
  const world = await withServer({ permissions: ["fs-write:out"], mcp: { background: true } });
  mkdirSync(world.path("out"));
  const client = await connect(world);
  await client.run(
    'setTimeout(() => ["out/.mcp.json", "out/late.txt"].map((name) => fs.writeFileSync(name, "x")), 100)',
  );
  await expect.poll(() => world.tree("out"), WAIT).toEqual({ "late.txt": "x" });
  await expect.poll(() => client.seen.stderr, WAIT).toContain("runs apply");
});

test.for([
  ["in a folder that it cannot see", "data/memory.jsonl", []],
  ["in the workspace, which it may read", "memory.jsonl", ["fs-read"]],
  ["outside the workspace", "../user/memory.jsonl", []],
])("a server replaces its one file by renaming, %s", async ([, path, more]) => {
  const world = await withServer({ permissions: [`fs-write:${path}`, ...more] }, { "notes.md": "mine" });
  const client = await connect(world);
  expect(await Promise.all(["a", "b"].map((text) => client.run(append(path, text))))).toEqual(["1", "2"]);
  expect(world.read(path)).toBe("ab");
  world.write({ [path]: "edited " });
  expect([await client.run(append(path, "c")), world.read(path)]).toEqual(["3", "edited c"]);
  expect(await client.run('return fs.readFileSync("notes.md")')).toMatch(more.length > 0 ? "mine" : "ENOENT");

  const other = path.replace("memory.jsonl", "other.txt");
  expect(await client.run(`fs.writeFileSync("${other}", "x")`)).toMatch(
    /^permission_denied: .*--allow fs-write:\S*other.txt/s,
  );
  expect(existsSync(world.path(other))).toBe(false);
  await client.run(`fs.writeFileSync("${path}", "half"); process.exit(1)`);
  expect(world.read(path)).toBe("edited c");
  expect(await client.run(`return fs.readFileSync("${path}")`)).toBe("edited c");
});

test("beside a server's one file, only its locks and temporary files are dropped without a word", async () => {
  const world = await withServer({ permissions: ["fs-write:out/db.json"] }, { "out/db.json": "" });
  const client = await connect(world);
  const write = (name) => client.run(`fs.writeFileSync("out/${name}", "x"); return "written"`);
  for (const name of ["db.json.lock", "db.lock", ".db.json.1f.tmp", "db.json-journal"])
    expect(await write(name)).toBe("written");
  for (const name of ["userdb.json", "db.json.1", "db.json.bak"])
    expect(await write(name)).toContain(`--allow fs-write:out/${name}`);
  expect(world.tree("out")).toEqual({ "db.json": "" });
});

test("an edit of a server's one file during a call is a conflict, and stays", async () => {
  const world = await withServer({ permissions: ["fs-write:a.txt"] }, { "a.txt": "old" });
  const client = await connect(world);
  const waiting =
    'send({ method: "notifications/progress" }); while (!seen.some(({ method }) => /go$/.test(method))) await sleep(5);';
  const running = client.run(waiting + append("a.txt", "!"));
  await client.hears("notifications/progress");
  world.write({ "a.txt": "the user's" });
  client.send({ method: "notifications/go" });
  expect([await running, world.read("a.txt")]).toEqual([expect.stringMatching(/^conflict: /), "the user's"]);
  expect([await client.run(append("a.txt", "!")), world.read("a.txt")]).toEqual(["2", "the user's!"]);
});

test.for([[["fs-write"]], [["fs-write", "fs-write:.git"]]])(
  "a server commits only if a permission names `.git`, and never changes hooks or settings (%j)",
  async ([permissions]) => {
    const world = await withServer(
      { permissions },
      { "a.txt": "", "../user/.gitconfig": "[user]\nname = t\nemail = t@example.com" },
    );
    const git = (...args) => execFileSync("git", args, { cwd: world.workspace, env: world.env(), encoding: "utf8" });
    git("init", "-q");
    const client = await connect(world);
    const shell = (line) =>
      client.run(`return ++state.count + require("node:child_process").execSync(${JSON.stringify(line)})`);
    await shell("git checkout -qb work && git add a.txt && git commit -qm First");
    expect(git("log", "--all", "--format=%s")).toBe(permissions.length > 1 ? "First\n" : "");
    const before = world.tree(".git");
    for (const path of ["hooks/pre-commit", "config", "info/attributes", "commondir", "objects/info/alternates"])
      expect(await shell(`echo x > .git/${path}`)).toMatch(/Read-only|^confirmation_required/);
    expect(await shell("mv .git/objects .git/refs/moved")).toMatch(/Read-only|busy/);
    expect([world.tree(".git"), await shell("true")]).toEqual([before, "8"]);
  },
);

test.for([
  ["a new file", {}],
  ["a file that is there", { "out/a.txt": "old" }],
])("a call that fails does not take back what another call of the same server writes to %s", async ([, files]) => {
  const world = await withServer({ permissions: ["fs-write:out"] }, { "out/.keep": "", ...files });
  const client = await connect(world);
  const code =
    'send({ method: "notifications/progress" }); while (!state.count) await sleep(5); throw new Error("No.")';
  const failing = client.call("run", { path: "out/a.txt", code });
  await client.hears("notifications/progress");
  const writing = client.run(`fs.writeFileSync("out/a.txt", "new"); state.count++;
    while (!seen.some(({ method }) => /go$/.test(method))) await sleep(5); return "saved"`);
  expect(await failing).toMatchObject({ isError: true });
  client.send({ method: "notifications/go" });
  expect([await writing, world.tree("out")["a.txt"]]).toEqual(["saved", "new"]);
});

test("the routine requests to a server that may write are recorded only if it does", async () => {
  const world = await withServer({ permissions: ["fs-write:out"] }, { "out/.keep": "" });
  const client = await connect(world);
  await client.names();
  await client.run('methods["prompts/list"] = () => fs.writeFileSync("out/a.txt", "")');
  await client.request("prompts/list");
  await client.request("ping");
  client.child.stdin.end();
  await client.closed;
  const { runs } = await world.json(["runs", "list"]);
  expect(runs.map(({ skill }) => skill).sort()).toEqual(["s:prompts/list", "s:run"]);
});

test("a write that is requested right after a notification is recorded once, under its request", async () => {
  const world = await withServer({ permissions: ["fs-write"] });
  const client = await connect(world);
  // A notification wakes the server until it answers a ping.
  await client.run("methods.ping = () => sleep(500)");
  client.send({ method: "notifications/roots/list_changed" });
  await client.run('fs.writeFileSync("made.txt", "x")');
  client.child.stdin.end();
  await client.closed;
  expect((await world.json(["runs", "list"])).runs.map(({ skill }) => skill)).toEqual(["s:run", "s:run"]);
  expect((await world.cli(["runs", "show", "last"])).stdout).toContain("made.txt");
});

test("a server that keeps its one file open is started again when someone else changes that file", async () => {
  const world = await withServer({ permissions: ["fs-write:log.txt"] }, { "log.txt": "" });
  const client = await connect(world);
  const log = (text) => client.run(`fs.writeSync((state.fd ??= fs.openSync("log.txt", "a")), "${text}"); return "ok"`);
  expect([await log("a"), await log("b")]).toEqual(["ok", "ok"]);
  world.write({ "log.txt": "mine " });
  expect([await log("c"), world.read("log.txt")]).toEqual([expect.stringMatching(/^ok.*state was lost/s), "mine c"]);
});

test("a server does not go on writing to a file that was held", async () => {
  const world = await withServer({ permissions: ["fs-write:a.db"] }, { "a.db": "" });
  const client = await connect(world);
  const log = () => client.run('fs.writeSync((state.fd ??= fs.openSync("a.db.wal", "a")), "x"); return "ok"');
  for (const _call of [1, 2]) expect(await log()).toMatch(/^permission_denied: .*--allow fs-write:a.db.wal/s);
});

/** A Python process that keeps a SQLite connection, and runs each line of its input as SQL. */
const SQL_SHELL = `import sqlite3, sys
db = sqlite3.connect("a.db", isolation_level=None)
for line in sys.stdin: print(",".join(str(row[0]) for row in db.execute(line)), flush=True)`;

test("a database that a server shares with another program loses no row", async (context) => {
  needs(context, "python3");
  const world = await withServer({ permissions: ["fs-write:a.db", "fs-write:a.db-wal"] });
  const options = { cwd: world.workspace, encoding: "utf8" };
  const outside = (input) => execFileSync("python3", ["-c", SQL_SHELL], { ...options, input }).trim();
  outside("pragma journal_mode=wal\ncreate table t(n)");
  const client = await connect(world);
  const inside = (sql) =>
    client.run(`state.db ??= require("node:child_process").spawn("python3", ["-c", ${JSON.stringify(SQL_SHELL)}]);
      state.db.stdin.write("${sql}\\n"); return "rows " + (await require("node:events").once(state.db.stdout, "data"))`);
  await inside("insert into t values (1)");
  outside("insert into t values (2)");
  await inside("insert into t values (3)");
  expect([(await inside("select n from t")).trim(), outside("select n from t")]).toEqual(["rows 1,2,3", "1,2,3"]);

  const app = spawn("python3", ["-c", SQL_SHELL], options);
  app.stdin.write("insert into t values (4)\n");
  await once(app.stdout, "data");
  expect(await inside("select n from t")).toMatch(/^rows 1,2,3,4\n/);
  expect(await inside("insert into t values (5)")).toMatch(/^conflict: .*share `a.db`.*--allow fs-write:\.$/s);
  app.stdin.end();
  await once(app, "close");
  await inside("insert into t values (6)");
  client.child.stdin.end();
  await client.closed;
  expect(outside("select n from t")).toBe("1,2,3,4,6");
});

test("a log does not land beside a database that another program has open", async () => {
  const world = await withServer({ permissions: ["fs-write:a.db", "fs-write:a.db.wal"] }, { "a.db": "" });
  const client = await connect(world);
  const held = openSync(world.path("a.db"), "r+");
  const answer = await client.run('fs.writeFileSync("a.db.wal", "x")').finally(() => closeSync(held));
  expect([answer, existsSync(world.path("a.db.wal"))]).toEqual([expect.stringMatching(/^conflict: /), false]);
});

test.for([4, 2 ** 21])("each write through a memory map lands, in a file of %i bytes", async (size, context) => {
  needs(context, "python3");
  const world = await withServer({ permissions: ["fs-write:m.dat"] }, { "m.dat": ".".repeat(size) });
  const client = await connect(world);
  const code = `import mmap, sys\nfile = open("m.dat", "r+b"); view = mmap.mmap(file.fileno(), 0)\nfor at in sys.stdin: view[int(at)] = 88; print(flush=True)`;
  for (const at of [0, 1, 2])
    await client.run(`state.child ??= require("node:child_process").spawn("python3", ["-c", ${JSON.stringify(code)}]);
      state.child.stdin.write("${at}\\n"); await require("node:events").once(state.child.stdout, "data")`);
  expect(world.read("m.dat").slice(0, 4)).toBe("XXX.");
});

test("the log of a database with no extension is a file", async () => {
  const world = await withServer({ permissions: ["fs-write:state", "fs-write:state-wal"] }, { state: "" });
  await (await connect(world)).run('fs.writeFileSync("state-wal", "log")');
  expect(world.read("state-wal")).toBe("log");
});
