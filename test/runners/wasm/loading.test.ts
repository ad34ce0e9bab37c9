import { expect, test } from "vitest";
import { MODULE_IMPORTS } from "../../../src/contract/wasm.js";
import { IMPORTS } from "../../../src/guest/wasm/imports.js";
import { command, ECHO, handler, worldWith } from "./modules.js";

test("unknown imports are refused by name, by `validate` too", async () => {
  const imports =
    '(import "env" "system" (func)) (import "skillcell" "exec" (func)) (import "skillcell" "log" (global i32))';
  const world = await worldWith(command("", imports));
  expect(await world.error("a")).toMatchObject({
    code: "incompatible",
    details: { imports: ["env.system", "skillcell.exec", "skillcell.log"] },
  });
  const { status, stdout, stderr } = await world.cli(["validate", "skills/a"]);
  expect([status === 0, stdout + stderr]).toEqual([false, expect.stringContaining("env.system")]);
});

test("every import that is let through can be linked", async () => {
  const names = (table, list) => Object.entries(table).map(([module, each]) => [module, list(each).toSorted()]);
  expect(names(IMPORTS, Object.keys)).toEqual(names(MODULE_IMPORTS, (each) => each));
});

test.for([
  ["text", Buffer.from("(module)"), "is not valid WebAssembly"],
  ["a file that is cut short", Buffer.from("0061736d010000000105", "hex"), "it ends too early"],
  ["a function of the wrong type", command("(i32.const 1)"), "is not valid WebAssembly"],
  ["a module with nothing to call", "(module)", "exports neither"],
  ["a handler with no allocator", handler(ECHO, "", "other"), "exports no allocator"],
  ["a hidden memory", handler(ECHO).replace('(export "memory")', ""), "does not export its memory"],
])("%s is `incompatible`", async ([, source, message]) => {
  const error = await (await worldWith(source)).error("a");
  expect(error).toMatchObject({ code: "incompatible", message: expect.stringContaining(message) });
});

test.for([{ protocol: "jsonrpc" }, { isolation: "jail" }])("%j is refused", async (manifest) => {
  expect((await (await worldWith(handler(ECHO), manifest)).error("a")).code).toBe("incompatible");
});
