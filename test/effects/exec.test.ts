/** @module-tag real */
import { expect, test } from "vitest";
import { allNeed } from "../support/jailed.js";
import { processesNamed } from "../support/processes.js";
import { World } from "../support/world.js";

allNeed("bwrap");
const yes = { yes: true };
const EXEC = "return context.exec(input.program, input.args, input.options)";
const world = (permissions, limits = {}) =>
  new World({ "data/a.txt": "a", "b.txt": "b" }).skill("a", EXEC, { permissions, limits });

test("only a granted program starts, and it has the caller's grant", async () => {
  const here = world(["exec:cat", "fs-read:data"]);
  const cat = (args, options?) => here.output("a", { program: "cat", args, options }, yes);
  expect(await cat(["a.txt", "-"], { cwd: "data", stdin: "好" })).toEqual({ exitCode: 0, stdout: "a好", stderr: "" });
  expect(await cat(["b.txt"])).toMatchObject({ exitCode: 1, stdout: "" });
  for (const program of ["sh", "/bin/cat", "./cat"])
    expect((await here.error("a", { program }, yes)).code).toBe("permission_denied");
  expect((await here.error("a", { program: "cat" }, { yes: true, deny: ["exec"] })).code).toBe("permission_denied");
  expect((await world(["exec"]).error("a", { program: "no-such-tool" }, yes)).code).toBe("requirement_missing");
});

test("staged writes land before a program starts", async () => {
  const code =
    'await context.fs.writeFile("new.txt", "staged"); return (await context.exec("cat", ["new.txt"])).stdout';
  expect(await new World().skill("a", code, { permissions: ["exec", "fs-write"] }).output("a", {}, yes)).toBe("staged");
});

test("a program is held to `timeoutMs` and to its caller's limits, and ends with the call", async () => {
  const here = world(["exec"], { cpu: "1s" });
  expect((await here.error("a", { program: "sleep", args: ["601.5"], options: { timeoutMs: 200 } }, yes)).code).toBe(
    "timeout",
  );
  expect((await here.error("a", { program: "sh", args: ["-c", "while :; do :; done"] }, yes)).details.limit).toBe(
    "cpu",
  );
  here.skill("b", 'context.exec("sleep", ["601.5"]); await new Promise((done) => setTimeout(done, 500)); return 1', {
    permissions: ["exec"],
  });
  expect(await here.output("b", {}, yes)).toBe(1);
  expect(processesNamed("sleep 601.5")).toEqual([]);
});

test("a dry run lists the program, and keeps its writes from the disk", async () => {
  const here = world(["exec", "fs-write"]);
  const before = here.tree();
  const { effects } = await here.run("a", { program: "rm", args: ["b.txt"] }, { yes: true, dryRun: true });
  expect(effects[0]).toMatchObject({ type: "exec", target: "rm" });
  expect(here.tree()).toEqual(before);
});
