/** @module-tag real */
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { allNeed, python } from "../../support/jailed.js";
import { BIN, World } from "../../support/world.js";

allNeed("bwrap", "python3");
const TEXT = { protocol: "text" };
const FINDINGS = Array.from({ length: 30 }, (_, at) => `finding ${at}\n`).join("");
const LINTER = 'for n in range(30): print(f"finding {n}")\nsys.exit("log\\n" * 2000 + "30 problems")';

test("a failed program's details hold all of both streams, and its status", async () => {
  const { code, details } = await python(LINTER, TEXT).error("a");
  expect(code).toBe("skill_failed");
  expect(details).toEqual({ stdout: FINDINGS, stderr: `${"log\n".repeat(2000)}30 problems`, exitCode: 1 });
});

test("the command shows a failed program's output, on standard output only with `--raw`", async () => {
  const world = python(LINTER, TEXT);
  expect(await world.cli(["run", "a"])).toEqual({ status: 1, stdout: "", stderr: expect.stringContaining(FINDINGS) });
  const raw = await world.cli(["run", "a", "--raw"]);
  expect(raw).toEqual({ status: 1, stdout: FINDINGS, stderr: expect.not.stringContaining("finding") });
});

test("a report that looks like an error keeps its other keys in `details.stdout`", async () => {
  const report = { message: "2 problems", findings: ["a", "b"] };
  const { message, details } = await python("print(json.dumps(json.load(sys.stdin))); sys.exit(1)").error("a", report);
  expect([message, JSON.parse(details.stdout)]).toEqual(["2 problems", report]);
});

test("`--raw` writes the text itself, and adds or drops nothing", async () => {
  const world = python('os.write(1, "\\ufeffa\\t\\"é\\"\\r\\n\\x1b[1mb".encode())', TEXT);
  expect((await world.cli(["run", "a", "--raw"])).stdout).toBe('\ufeffa\t"é"\r\n\x1b[1mb');
});

test("`--raw` gives way to a skill's own field, declared or not", async () => {
  const world = new World().skill("open", "return input;");
  world.skill("declared", "return input;", { input: { type: "object", properties: { raw: { type: "boolean" } } } });
  expect((await world.json(["run", "open", "--raw", "x"])).output).toEqual({ raw: "x" });
  expect((await world.json(["run", "declared", "--raw"])).output).toEqual({ raw: true });
  expect((await world.cli(["run", "--raw", "open", "--raw=x"])).stdout).toBe('{"raw":"x"}\n');
  expect((await world.json(["run", "open", "--raw"])).error.code).toBe("usage");
});

const FILTER = {
  ...TEXT,
  stdin: "{{ input.text }}",
  input: { type: "object", properties: { text: { type: "string" } } },
};

test("`stdin` gives a program a field as it is, and nothing where the field is absent", async () => {
  const world = python("print(repr(sys.stdin.read()), end='')", FILTER);
  expect(await world.output("a", { text: "{{ 1 }}\n" })).toBe("'{{ 1 }}\\n'");
  expect((await world.json(["run", "a"])).output).toBe("''");
});

test("a shell's pipe fills the field that is a program's `stdin`", async () => {
  const world = python("print(sys.stdin.read().upper(), end='')", FILTER);
  const line = ["-c", 'echo hello | "$0" "$1" run a --raw', process.execPath, BIN];
  const { stdout } = await promisify(execFile)("sh", line, { cwd: world.workspace, env: world.env() });
  expect(stdout).toBe("HELLO\n");
});

test.for([[[]], [["fs-read"]]])(
  "a program runs in the current folder, with the permissions %j",
  async ([permissions]) => {
    const world = python("print(json.dumps(os.getcwd()))", { permissions }).write({ "packages/web/a.txt": "" });
    expect((await world.json(["run", "a"], { cwd: "packages/web" })).output).toBe(world.path("packages/web"));
  },
);
