import { createReadStream, existsSync } from "node:fs";
import { basename } from "node:path";
import { buffer } from "node:stream/consumers";
import { expect, test } from "vitest";
import { OwnContent } from "../../src/transfer/earlier-content.js";
import { safeName } from "../../src/transfer/uploads.js";
import { sql } from "../history/support.js";
import { World } from "../support/world.js";
import { addCaller } from "../transports/support.js";
import { CSV, chartOf, PATH, pdfOf, ReportWorld, reportFiles, stored, taking } from "./support.js";

const csv = { name: "sales.csv", content: CSV };
const withCsv = { yes: true, files: { csv } };
const pathsOf = ({ files = [] }) => files.map(({ path }) => path);
const WRITE =
  "for (const [path, text] of Object.entries(input.write)) await context.fs.writeFile(path, text); return input.say ?? null";

test("a CSV goes in, and a chart and a PDF come back byte for byte, as they were and only to their caller", async () => {
  const world = new ReportWorld().write({ "../sales.csv": CSV });
  const runtime = await world.runtime();
  const files = { csv: { name: "sales.csv", content: createReadStream(world.path("../sales.csv")) } };
  const result = await runtime.run("report", {}, { yes: true, files, caller: "ann" });
  expect(result.files).toEqual(reportFiles());
  expect([basename(result.output.csv), existsSync(result.output.csv), stored(world, "uploads")]).toEqual([
    "sales.csv",
    false,
    [],
  ]);
  world.write({ "out/chart.png": "changed since", "other.txt": "not the run's" });
  const open = (path, caller) => runtime.openFile(result.run.id, path, { caller });
  expect(await buffer(await open("out/chart.png", "ann"))).toEqual(chartOf(CSV));
  expect(await buffer(await open("out/report.pdf", undefined))).toEqual(pdfOf(CSV));
  for (const [path, caller] of [
    ["out/chart.png", "bob"],
    ["other.txt", "ann"],
    ["index.json", "ann"],
    ["../out/chart.png", "ann"],
  ])
    await expect(open(path, caller)).rejects.toMatchObject({ code: "not_found" });
});

test.each([
  ["../../etc/passwd", "passwd"],
  ["C:\\Users\\me\\a b.csv", "a b.csv"],
  ["..", "upload"],
  ["", "upload"],
  ["a\nb\0\u202e.csv", "ab.csv"],
  ['名前 "#?%$(x).csv', '名前 "#?%$(x).csv'],
  [`${"é".repeat(300)}.csv`, `${"é".repeat(98)}.csv`],
])("the name %j becomes %j", (sent, name) => {
  expect(safeName(sent)).toBe(name);
});

test("a skill with no permission reads its uploads, also two of one name, and can write none", async () => {
  const code = `
    const texts = await Promise.all(input.docs.map((path) => context.fs.readFile(path, "utf8")));
    const code = (work) => work.then(() => "ok", (error) => error.code);
    return [texts, await code(context.fs.writeFile(input.docs[0], "x")), await code(context.fs.readdir(input.docs[0] + "/../../../.."))];`;
  const world = new World().skill("read", code, {
    input: taking({ docs: { type: "array", items: PATH } }),
    cache: "1h",
  });
  const send = (...texts) =>
    world.output("read", {}, { files: { docs: texts.map((content) => ({ name: ".env", content })) } });
  expect(await send("one", "two", "")).toEqual([["one", "two", ""], "permission_denied", "permission_denied"]);
  expect((await send("three"))[0]).toEqual(["three"]);
  const denied = { deny: ["fs-read"], files: { docs: csv } };
  expect((await world.error("read", {}, denied)).code).toBe("permission_denied");
});

test("no other call can read an upload while its call runs, even one that may read the folder above", async () => {
  const hold = "context.log.info(input.csv); await new Promise((end) => setTimeout(end, 20000))";
  const world = new World()
    .skill("hold", hold, { input: taking({ csv: PATH }) })
    .skill("peek", "return context.fs.readFile(input.path, 'utf8')", {
      input: taking({ csv: PATH }),
      permissions: ["fs-read:.."],
    });
  const stop = new AbortController();
  let holding: Promise<unknown>;
  const path = await new Promise((found) => {
    holding = world.run("hold", {}, { files: { csv }, signal: stop.signal, onLog: ({ message }) => found(message) });
  });
  expect((await world.error("peek", { path }, withCsv)).code).toBe("permission_denied");
  stop.abort();
  await holding;
  expect(stored(world, "uploads")).toEqual([]);
});

test("a file for the wrong field, or past the limit, is refused and leaves nothing", async () => {
  const world = new ReportWorld().config({ files: { maxSize: "1KB" } });
  const errorOf = (files, input = {}) => world.error("report", input, { yes: true, files });
  expect(await errorOf({ title: csv })).toMatchObject({
    code: "invalid_input",
    hint: expect.stringContaining("`csv`"),
  });
  expect((await errorOf({ csv: [csv, csv] })).message).toContain("takes one file");
  expect((await errorOf({ csv }, { csv: "a.csv" })).message).toContain("a value too");
  expect((await errorOf({ csv: "a.csv" })).code).toBe("usage");
  expect((await errorOf({ csv: { name: "a", content: "x".repeat(1025) } })).details).toEqual({
    limit: "files",
    allowed: 1024,
  });
  expect(stored(world, "uploads")).toEqual([]);
  const result = await world.run("report", {}, withCsv);
  expect([pathsOf(result), result.filesLeftOut]).toEqual([["out/chart.png"], 1]);
});

test("a failed call and a dry run have no files, and a call whose payloads are not kept has them", async () => {
  const world = new ReportWorld().config({ history: { payloads: "none" } });
  const failed = await world.run("report", { fail: true }, withCsv);
  const dry = await world.run("report", {}, { ...withCsv, dryRun: true });
  expect([failed.ok, failed.files, dry.ok, dry.files]).toEqual([false, undefined, true, undefined]);
  expect([stored(world, "files"), stored(world, "uploads")]).toEqual([[], []]);
  expect((await world.run("report", {}, withCsv)).files).toEqual(reportFiles());
});

test("a skill that may write can change its upload and write beside it, and the run can be undone", async () => {
  const code =
    "for (const path of [input.csv, input.csv + '.txt', 'out/a.txt']) await context.fs.writeFile(path, 'new'); return input.csv";
  const world = new World().skill("edit", code, { input: taking({ csv: PATH }), permissions: ["fs-write:out"] });
  const runtime = await world.runtime({ home: world.path("../.skillcell") });
  const result = await runtime.run("edit", {}, withCsv);
  expect(pathsOf(result)).toEqual([result.output, `${result.output}.txt`, "out/a.txt"]);
  expect(String(await buffer(await runtime.openFile(result.run.id, result.output)))).toBe("\ufeffnew");
  const undone = await world.cli(["runs", "undo", result.run.id], {
    env: { SKILLCELL_HOME: world.path("../.skillcell") },
  });
  expect([undone.status, existsSync(world.path("out/a.txt"))]).toEqual([0, false]);
});

test("a file that looks like a secret, or holds a granted variable, is never served", async () => {
  process.env.FILES_TEST_TOKEN = "a-value-to-hide-0123456789";
  const world = new World().skill("write", WRITE, { permissions: ["fs-write", "env:FILES_TEST_TOKEN"], cache: "1h" });
  const write = {
    "a.txt": "plain",
    "key.pem": "key",
    "state.json": `${"x".repeat(256 * 1024 - 5)}${process.env.FILES_TEST_TOKEN}`,
  };
  const result = await world.run("write", { write, say: Object.keys(write) }, { yes: true });
  delete process.env.FILES_TEST_TOKEN;
  expect([pathsOf(result), result.filesLeftOut]).toEqual([["a.txt"], 2]);
});

test("a skill that has a `cache` and writes gives its files each time", async () => {
  const world = new World().skill("write", WRITE, { permissions: ["fs-write"], cache: "1h" });
  for (const _time of [1, 2])
    expect(pathsOf(await world.run("write", { write: { "a.txt": "a" } }, { yes: true }))).toEqual(["a.txt"]);
});

test("nested calls get an upload that their input names, and a restricted caller only the files that the output names", async () => {
  const steps = [
    { skill: "report", input: { csv: "{{ input.csv }}" } },
    { skill: "write", input: { write: { "working.txt": "not for the caller" }, say: "out/report.pdf" } },
  ];
  const world = new ReportWorld()
    .skill("write", WRITE, { permissions: ["fs-write"] })
    .write({ "skills/flow/skill.yaml": { name: "flow", input: taking({ csv: PATH }), steps } });
  const { error, files } = await world.run("flow", {}, withCsv);
  expect([error, files?.slice(0, 2)]).toEqual([undefined, reportFiles()]);
  await addCaller(world, "narrow", "--skills", "flow");
  expect(pathsOf(await world.run("flow", {}, { ...withCsv, caller: "narrow" }))).toEqual(["out/report.pdf"]);
  expect(stored(world, "uploads")).toEqual([]);
});

test("a failed workflow resumes with its upload", async () => {
  const steps = [{ skill: "gate" }, { skill: "report", input: { csv: "{{ input.csv }}" } }];
  const world = new ReportWorld()
    .skill("gate", "return context.fs.readFile('open', 'utf8')", { permissions: ["fs-read"] })
    .write({ "skills/flow/skill.yaml": { name: "flow", input: taking({ csv: PATH }), steps } });
  const failed = await world.run("flow", {}, withCsv);
  expect([failed.ok, stored(world, "uploads").length]).toEqual([false, 1]);
  world.write({ open: "" });
  expect((await world.json(["runs", "resume", failed.run.id])).files).toEqual(reportFiles());
  expect(stored(world, "uploads")).toEqual([]);
});

test("files expire, and `runs prune` removes them", async () => {
  const world = new ReportWorld();
  const runtime = await world.runtime();
  const open = ({ run }) => runtime.openFile(run.id, "out/chart.png").then(buffer);
  const kept = await runtime.run("report", {}, withCsv);
  await world.cli(["runs", "prune"]);
  expect(await open(kept)).toEqual(chartOf(CSV));
  await world.cli(["runs", "prune", "--keep", "0s"]);
  expect(stored(world, "files")).toEqual([]);
  const brief = await (await world.config({ files: { keep: "1ms" } }).runtime()).run("report", {}, withCsv);
  await expect.poll(() => open(brief).catch(({ code }) => code)).toBe("not_found");
  await world.cli(["runs", "prune"]);
  expect(stored(world, "files")).toEqual([]);
});

test("`--from` encodes a file for a field with `contentEncoding: base64`", async () => {
  const data = { type: "string", contentEncoding: "base64" };
  const world = new World({ "a.pdf": pdfOf(CSV) }).skill("echo", "return input", {
    input: taking({ data, more: { type: "array", items: data } }),
  });
  const encoded = pdfOf(CSV).toString("base64");
  const { output } = await world.json(["run", "echo", "--from", "data=a.pdf", "--from", "more=a.pdf"]);
  expect(output).toEqual({ data: encoded, more: [encoded] });
});

test("a caller does not get a file that its call read and wrote back, unless all of it is that caller's", async () => {
  const code = `
    const old = await context.fs.readFile("log.txt", "utf8").catch(() => "");
    await context.fs.writeFile("log.txt", [...old.split(" "), input.word].sort().join(" "));
    await context.fs.writeFile("last.txt", "word\\n".repeat(input.word.length));
    return "log.txt";`;
  const world = new World().skill("log", code, { permissions: ["fs-write"] });
  async function filesOf(caller, word) {
    const result = await world.run("log", { word }, { yes: true, caller });
    return [pathsOf(result), result.filesLeftOut];
  }
  const [both, one] = [
    [["last.txt", "log.txt"], undefined],
    [["last.txt"], 1],
  ];
  expect([await filesOf("ann", "z"), await filesOf("ann", "yy")]).toEqual([both, both]);
  expect([await filesOf("bob", "xxx"), await filesOf("ann", "w"), await filesOf(undefined, "v")]).toEqual([
    one,
    one,
    both,
  ]);
});

test.for([
  ["a line is added", "ann\n", "ann\nbob\n", true],
  ["a line is added in front", "12:00 ann", "12:01 bob\n12:00 ann", true],
  ["a list gains an item", '[{"by":"ann"}]', '[{"by":"ann"},{"by":"bob"}]', true],
  ["a long file grows", "ann\n".repeat(2e5), `${"ann\n".repeat(2e5)}bob`, true],
  ["a database changes", "SQLite format 3\0ann...", "SQLite format 3\0annbob", true],
  ["a record changes in two places", '{"count":1,"by":["ann"]}', '{"count":2,"by":["ann","bob"]}', true],
  ["a number gains a digit", '{"total": 5}', '{"total": 56}', false],
  ["only the heading is the same", "name\nann\n", "name\nbob\nbea\n", false],
  ["the content is the same", "same\n", "same\n", false],
])("whether a program's file keeps earlier content, where %s", async ([_case, old, now, isMixed]) => {
  const world = new World({ old, now });
  const versions = { oldAt: world.path("old"), newAt: world.path("now") };
  expect(await new OwnContent().mixingOf("bob", "path", versions)).toBe(isMixed ? "certain" : "possible");
});

test("a record that was added to stays shared when a part of it changes, and not when it is written anew", async () => {
  const world = new World({ 1: "ann red", 2: "bob blue ann red", 3: "bob green ann red", 4: "cy pink" });
  const [content, found] = [new OwnContent(), []];
  for (const n of [1, 2, 3])
    found.push(await content.mixingOf("bob", "path", { oldAt: world.path(`${n}`), newAt: world.path(`${n + 1}`) }));
  expect(found).toEqual(["certain", "certain", "possible"]);
});

test("runs with uploads share one context, so that statistics can add them up, and a cell's replays without its upload", async () => {
  const world = new ReportWorld();
  await world.cli(["approve", "report"]);
  const runtime = await world.runtime();
  const send = () => runtime.run("report", {}, { files: { csv }, record: true });
  const { run } = [await send(), await send(), await send()][0];
  await runtime.close();
  expect(
    sql(world, "SELECT count(*) AS runs, count(DISTINCT context) AS contexts FROM history WHERE kind = 'run'"),
  ).toMatchObject([{ runs: 3, contexts: 1 }]);
  expect((await world.json(["runs", "replay", run.id])).replay.same).toBe(true);
});
