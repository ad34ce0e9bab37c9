import { spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readdirSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { serve } from "../../support/server.js";
import { CHECKOUT } from "../../support/world.js";
import { component, componentSubject, wat } from "./build.js";
import { worldWith } from "./modules.js";

const COMMAND_WORLD = `package test:command;
world command { import wasi:cli/stdin@0.2.3; import wasi:cli/stdout@0.2.3; export wasi:cli/run@0.2.3; }
package wasi:io@0.2.3 {
  interface error { resource error; }
  interface streams {
    use error.{error};
    variant stream-error { last-operation-failed(error), closed }
    resource input-stream;
    resource output-stream { blocking-splice: func(source: borrow<input-stream>, len: u64) -> result<u64, stream-error>; }
  }
}
package wasi:cli@0.2.3 {
  interface stdin { use wasi:io/streams@0.2.3.{input-stream}; get-stdin: func() -> input-stream; }
  interface stdout { use wasi:io/streams@0.2.3.{output-stream}; get-stdout: func() -> output-stream; }
  interface run { run: func() -> result; }
}`;

/** A command that copies its input to its output, and then gives `result`. */
async function copying(result) {
  const core = `(module
    (import "wasi:cli/stdin@0.2.3" "get-stdin" (func $in (result i32)))
    (import "wasi:cli/stdout@0.2.3" "get-stdout" (func $out (result i32)))
    (import "wasi:io/streams@0.2.3" "[method]output-stream.blocking-splice" (func $splice (param i32 i32 i64 i32)))
    (memory (export "memory") 1)
    (func (export "wasi:cli/run@0.2.3#run") (result i32)
      (call $splice (call $out) (call $in) (i64.const 4096) (i32.const 0)) ${result}))`;
  return component(await wat(core), COMMAND_WORLD);
}

test("a command reads standard input and prints its output", async () => {
  const world = await worldWith(await copying("(i32.const 0)"));
  expect([await world.output("a", { a: "好" }), await world.output("a", { b: 1 })]).toEqual([{ a: "好" }, { b: 1 }]);
});

test.for([
  ["(i32.const 1)", "exited with status 1"],
  ["unreachable", "trapped"],
])("a command that ends with %s fails, call after call", async ([result, message]) => {
  const world = await worldWith(await copying(result));
  const expected = { code: "skill_failed", message: expect.stringContaining(message) };
  expect([await world.error("a"), await world.error("a")]).toMatchObject([expected, expected]);
});

test("`wasi:http` posts a body, and the error of `execute` is the failure's message", async () => {
  const server = await serve((_request, response, body) => response.end(body.toUpperCase()));
  const world = await worldWith(await componentSubject(), { permissions: [`network:${server.origin}`] });
  const input = { do: "fetch", url: `${server.origin}/path?q=1`, value: "é body" };
  expect(await world.output("a", input, { yes: true })).toBe("É BODY");
  expect(server.requests).toMatchObject([{ method: "POST", url: "/path?q=1" }]);
  const error = await world.error("a", { do: "fail", value: "No luck." }, { yes: true });
  expect(error).toMatchObject({ code: "skill_failed", message: "No luck." });
});

const SOCKETS = `(component
  (import "wasi:sockets/tcp@0.2.0" (instance $tcp (export "f" (func))))
  (core func $f (canon lower (func $tcp "f")))
  (core module $main (import "tcp" "f" (func)))
  (core instance (instantiate $main (with "tcp" (instance (export "f" (func $f)))))))`;

test.for([
  ["an unknown import", SOCKETS, "`wasi:sockets/tcp`"],
  ["an empty component", "(component)", "exports neither"],
  ["a broken component", Buffer.from("0061736d0d000100ff", "hex"), "is not valid WebAssembly"],
])("%s is refused at load", async ([, source, message]) => {
  const error = await (await worldWith(source)).error("a");
  expect(error).toMatchObject({ code: "incompatible", message: expect.stringContaining(message) });
});

test("without the transpiler, a component says what to install", async () => {
  const world = await worldWith("(component)");
  const modules = world.path("../install/node_modules");
  mkdirSync(modules, { recursive: true });
  for (const name of ["dist", "package.json"])
    cpSync(join(CHECKOUT, name), join(modules, "..", name), { recursive: true });
  for (const name of readdirSync(join(CHECKOUT, "node_modules")).filter((each) => each !== "@bytecodealliance"))
    symlinkSync(join(CHECKOUT, "node_modules", name), join(modules, name));
  const args = [join(modules, "../dist/skillcell.cjs"), "run", "a", "--json"];
  const { stdout } = spawnSync(process.execPath, args, { cwd: world.workspace, env: world.env({ NODE_PATH: "" }) });
  expect(JSON.parse(stdout).error).toMatchObject({
    code: "requirement_missing",
    hint: expect.stringContaining("npm install @bytecodealliance/jco-transpile"),
  });
});
