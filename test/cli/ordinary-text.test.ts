import { existsSync } from "node:fs";
import { expect, test } from "vitest";
import { filesHolding } from "../history/support.js";
import { serve } from "../support/server.js";
import { World } from "../support/world.js";

const LATIN1 = Buffer.from("café\n", "latin1");

test("`--from` refuses a file that is not UTF-8, and names the file and the byte", async () => {
  const world = new World({ "latin1.txt": Buffer.concat([Buffer.from("ü\uFFFD\n"), LATIN1]) }).skill(
    "a",
    "return input",
  );
  expect((await world.json(["run", "a", "--from", "text=latin1.txt"])).error).toMatchObject({
    code: "invalid_input",
    message: "`latin1.txt` is not UTF-8: it has the byte 0xE9 at offset 9, on line 2.",
  });
  expect((await world.json(["run", "a", "--text", "-"], { stdin: LATIN1 })).error.message).toContain("Standard input");
});

test("a field with `format: lossy-text` takes any bytes", async () => {
  const input = { type: "object", properties: { log: { type: "string", format: "lossy-text" } } };
  const world = new World({ "latin1.txt": LATIN1 }).skill("a", "return input.log", { input });
  expect((await world.json(["run", "a", "--from", "log=latin1.txt"])).output).toBe("caf\uFFFD\n");
});

test("a byte-order mark stays when its file is read as text and written back, and bytes are written as they are", async () => {
  const code = `for (const name of ["a.json", "b.json", "c.json"]) {
    const text = JSON.stringify({ n: JSON.parse(await context.fs.readFile(name, "utf8")).n + 1 });
    await context.fs.writeFile(name, name === "c.json" ? new TextEncoder().encode(text) : text);
  }`;
  const world = new World({ "a.json": '\uFEFF{"n":1}', "b.json": '{"n":1}', "c.json": '\uFEFF{"n":1}' });
  await world.skill("a", code, { permissions: ["fs-write"] }).output("a", {}, { yes: true });
  expect(["a", "b", "c"].map((name) => world.read(`${name}.json`))).toEqual(['\uFEFF{"n":2}', '{"n":2}', '{"n":2}']);
});

test("a dry run says that its result rests on made-up answers, at any depth, and only where it does", async () => {
  const { origin, requests } = await serve();
  const steps = [{ skill: "batch-request", input: { urls: [origin] } }];
  const world = new World({ "skills/flow/skill.yaml": { steps } }).skill("plain", "return 1");
  const flags = ["--dry-run", "--yes", "--allow", `network:${origin}`];
  expect((await world.cli(["run", "batch-request", "--urls", origin, ...flags])).stderr).toContain("made-up answers");
  expect((await world.json(["run", "flow", ...flags])).run.simulated).toBe(true);
  expect((await world.json(["run", "plain", ...flags])).run.simulated).toBeUndefined();
  expect(requests).toEqual([]);
});

test("`add ./folder` leaves out a git-ignored `.env`, and names it", async () => {
  const world = new World({ "../source/a/.env": "KEY=pl4nted-value-123", "../source/a/.gitignore": ".env" });
  const { status, stderr } = await world.skill("a", "return 1", {}, "../source").cli(["add", "../source/a", "--yes"]);
  expect([status, stderr]).toEqual([0, expect.stringContaining("`.env` is left out")]);
  expect([await world.output("a"), existsSync(world.path(".agents/skills/a/.env"))]).toEqual([1, false]);
  expect(filesHolding(world, "pl4nted-value-123")).toEqual([]);
});
