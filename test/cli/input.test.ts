import { expect, test } from "vitest";
import { World } from "../support/world.js";

const properties = {
  text: { type: "string" },
  n: { type: "integer" },
  ratio: { type: ["number", "null"] },
  on: { type: "boolean" },
  tags: { type: "array", items: { type: "string" } },
  sizes: { type: "array", items: { $ref: "#/properties/n" } },
  options: { type: "object" },
  either: { type: ["object", "array"] },
  file_name: { type: "string" },
  from: { type: "string" },
  json: { type: "string" },
};

function world() {
  return new World({
    "in.json": '\uFEFF{"text":"file","n":1}\r\n',
    "notes.md": Buffer.from([0x61, 0xff, 0x62]),
    "text.md": "aéb",
  })
    .skill("echo", "return input", { input: { type: "object", properties } })
    .skill("one", "return input", {
      input: { type: "object", properties: { text: properties.text, on: properties.on }, required: ["text"] },
    })
    .skill("open", "return input");
}

test.for([
  [["echo"], {}],
  [["echo", "--text", "007", "--n", "-5", "--ratio=1.5", "--on"], { text: "007", n: -5, ratio: 1.5, on: true }],
  [["echo", "--on", "false", "--ratio", "null", "--text", ""], { on: false, ratio: null, text: "" }],
  [["echo", "--no-on", "--file-name", "--- a/b", "--text=--json"], { on: false, file_name: "--- a/b", text: "--json" }],
  [
    ["echo", "--tags", "[1]", "--sizes", "1", "--sizes", "2", "--options", '{"a":[1]}'],
    { tags: ["[1]"], sizes: [1, 2], options: { a: [1] } },
  ],
  [["echo", "--input", "@in.json", "--n", "2"], { text: "file", n: 2 }],
  [["echo", "--from", "me", "--", "--json", "field"], { from: "me", json: "field" }],
  [["--from", "text=text.md", "echo"], { text: "aéb" }],
  [
    ["echo", "--input", '{"text":"\\"9007199254740993","ratio":0.12345678901234568}'],
    { text: '"9007199254740993', ratio: 0.12345678901234568 },
  ],
  [["echo", "--either", '{"a":1}'], { either: { a: 1 } }],
  [["one", "--on", "bare word"], { on: true, text: "bare word" }],
  [["one", "--", "-x"], { text: "-x" }],
  [["open", "--any", "5", "--__proto__", "x", "-y"], JSON.parse('{"any":"5","__proto__":"x"}')],
])("run %j", async ([args, input]) => {
  const { stdout, stderr } = await world().cli(["run", ...args]);
  expect([stderr, JSON.parse(stdout)]).toEqual(["", input]);
});

test("standard input fills a field, a bare argument, or the whole input", async () => {
  const here = world();
  const text = `${"好".repeat(100_000)}\r\n`;
  expect((await here.json(["run", "echo", "--text", "-"], { stdin: `\uFEFF${text}` })).output).toEqual({ text });
  expect((await here.json(["run", "one", "-"], { stdin: "é" })).output).toEqual({ text: "é" });
  const { stdout } = await here.cli(["run", "echo", "--n", "1"]);
  expect((await here.json(["run", "echo", "--input", "-"], { stdin: stdout })).output).toEqual({ n: 1 });
});

test.for([
  [["echo", "--txet", "a"], "usage", "`--text`"],
  [["echo", "--text"], "usage", "needs a value"],
  [["echo", "--text", "--yes", "a"], "usage", "needs a value"],
  [["echo", "--text", "a", "--text", "b"], "usage", "twice"],
  [["echo", "bare"], "usage", "exactly one required"],
  [["echo", "--text", "-", "--file_name", "-"], "usage", "Only one"],
  [["echo", "--allow", "netwrok"], "usage", "`network`"],
  [["echo", "--workspace", "gone"], "usage", "not a folder"],
  [["--nope", "echo"], "usage", "not a flag"],
  [[], "usage", "needs a skill"],
  [["echo", "--n", "1.5"], "invalid_input", "`n` must be integer"],
  [["echo", "--n", ""], "invalid_input", "`n` must be integer"],
  [["echo", "--n", "9007199254740993"], "invalid_input", "more digits"],
  [["echo", "--options", "{a:1}"], "invalid_input", "takes JSON"],
  [["echo", "--options", '{"id":9007199254740993}'], "invalid_input", "more digits"],
  [["echo", "--input", '{"text":"\\"1","n":-9007199254740993}'], "invalid_input", "more digits"],
  [["echo", "--input", "{"], "invalid_input", "not JSON"],
  [["echo", "--input", "-"], "invalid_input", "it is empty"],
  [["echo", "--input", "@notes.md"], "invalid_input", "not UTF-8"],
  [["one"], "invalid_input", "`text` is required"],
  [["one", "--from", "text=gone"], "not_found", "does not exist"],
  [["./gone"], "not_found", "no skill at"],
])("run %j is %s", async ([args, code, words]) => {
  const { status, ok, error, run } = await world().json(["run", ...args], { stdin: "" });
  expect({ status, ok, code: error.code, run }).toMatchObject({ status: 2, ok: false, code, run: {} });
  expect(error.message + error.hint).toContain(words);
});

test("input past the limit is refused without reading to its end", async () => {
  const { child, done } = world().start(["run", "one", "-"]);
  child.stdin.write(Buffer.alloc(65 * 1024 * 1024, "a"));
  expect(await done).toMatchObject({ status: 2, stderr: expect.stringContaining("larger than 64MB") });
});

test("`-y` after the skill's name approves the run, but not as a field's value", async () => {
  const here = new World().skill("a", "return input", { permissions: ["dns"] });
  expect((await here.json(["run", "a", "--text", "x", "-y"])).output).toEqual({ text: "x" });
  expect((await here.json(["run", "a", "--text", "-y"])).error.code).toBe("approval_required");
});
