import { expect, test } from "vitest";
import { commandSubject } from "./build.js";
import { command, data, printing, worldWith } from "./modules.js";

const exit = (status) => `(call $exit (i32.const ${status}))`;

test("a large input with characters of every width comes back whole", async () => {
  const value = "aé好😀".repeat(50_000);
  expect(await (await worldWith(await commandSubject())).output("a", { do: "echo", value })).toBe(value);
});

test("with `protocol: text`, the output is what was printed", async () => {
  const world = await worldWith(printing({ stdout: "not { json 好\n", ending: exit(0) }), { protocol: "text" });
  expect(await world.output("a")).toBe("not { json 好\n");
});

test("standard error goes to the log, line by line", async () => {
  const world = await worldWith(printing({ stdout: "[1]", stderr: "first\r\nsecond" }));
  const lines = [];
  expect(await world.output("a", {}, { onLog: ({ message }) => lines.push(message) })).toEqual([1]);
  expect(lines).toEqual(["first", "second"]);
});

test.for([
  ["nothing", printing({}), "it is empty"],
  ["plain text", printing({ stdout: "hello" }), "is not JSON"],
  [
    "a bad byte",
    command("(call $print (i32.const 1) (i32.const 99) (i32.const 1))", '(data (i32.const 99) "\\ff")'),
    "is not UTF-8",
  ],
])("printing %s is `invalid_output`", async ([, source, message]) => {
  const error = await (await worldWith(source)).error("a");
  expect(error).toMatchObject({ code: "invalid_output", message: expect.stringContaining(message) });
});

test("an exit with a status fails, with the tail of standard error", async () => {
  const world = await worldWith(printing({ stdout: "{}", stderr: "working\nit broke\n", ending: exit(3) }));
  expect(await world.error("a")).toMatchObject({
    code: "skill_failed",
    message: "The skill exited with status 3: it broke",
    details: { exitCode: 3, stderr: "working\nit broke" },
  });
});

const DESCRIBED = { type: "busy", message: "Try later.", details: { seconds: 5 }, retryable: true };

test.for([{ stdout: JSON.stringify({ error: DESCRIBED }) }, { stderr: `log\n${JSON.stringify(DESCRIBED)}\n` }])(
  "a failure that is described in JSON keeps its words: %j",
  async (streams) => {
    expect(await (await worldWith(printing({ ...streams, ending: exit(1) }))).error("a")).toMatchObject({
      code: "skill_failed",
      message: "Try later.",
      retryable: true,
      details: { type: "busy", seconds: 5 },
    });
  },
);

test.for([
  ["unreachable", command("unreachable"), "unreachable"],
  ["endless recursion", command("(call $again)", "(func $again (call $again))"), "call stack"],
  ["a wild pointer", command("(call $print (i32.const 1) (i32.const -8) (i32.const 4))"), "outside its memory"],
])("%s is a trap, call after call", async ([, source, message]) => {
  const world = await worldWith(source);
  const expected = { code: "skill_failed", message: expect.stringContaining(message) };
  expect([await world.error("a"), await world.error("a")]).toMatchObject([expected, expected]);
});

test("a module cannot catch its own exit", async () => {
  const body = `(block $caught (try_table (catch_all $caught) ${exit(2)})) (call $print (i32.const 1) (i32.const 99) (i32.const 1))`;
  expect(await (await worldWith(command(body, data(99, "1")))).error("a")).toMatchObject({ details: { exitCode: 2 } });
});

test("`args` become the arguments, after the skill's name", async () => {
  const imported = '(import "wasi_snapshot_preview1" "args_get" (func $args (param i32 i32) (result i32)))';
  const body =
    "(drop (call $args (i32.const 100) (i32.const 200))) (call $print (i32.const 1) (i32.const 200) (i32.const 12))";
  const args = ["-v", ["--out", "{{ input.out }}"], "{{ input.files }}"];
  const world = await worldWith(command(body, imported), { protocol: "text", args });
  expect(await world.output("a", { files: ["b c", "de"] })).toBe("a\0-v\0b c\0de\0");
  expect((await world.error("a", { files: ["--force"] })).code).toBe("invalid_input");
});
