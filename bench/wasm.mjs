import { parse } from "@bytecodealliance/jco-transpile/wasm-tools";
import { compare, interleave, median } from "./measure.mjs";
import { echoChild, INPUT, place, SCHEMA, succeeded } from "./place.mjs";

/** Copies standard input to standard output. Bytes 0 to 7 say where the buffer is and how long. */
export const ECHO_COMMAND = `(module
  (import "wasi_snapshot_preview1" "fd_read" (func $read (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (memory (export "memory") 1)
  (func (export "_start")
    (i32.store (i32.const 0) (i32.const 16))
    (loop $more
      (i32.store (i32.const 4) (i32.const 4096))
      (drop (call $read (i32.const 0) (i32.const 0) (i32.const 1) (i32.const 4)))
      (if (i32.load (i32.const 4)) (then
        (drop (call $write (i32.const 1) (i32.const 0) (i32.const 1) (i32.const 8)))
        (br $more))))))`;

export async function warmWasi() {
  const here = place({
    "skills/echo/skill.yaml": { entry: "echo.wasm", input: SCHEMA, output: SCHEMA },
    "skills/echo/echo.wasm": await parse(ECHO_COMMAND),
  });
  const [runtime, child] = [await here.runtime(), echoChild()];
  const times = await interleave(20, {
    ours: [async () => succeeded(await runtime.run("echo", INPUT)), 500],
    child: [child.call, 500],
  });
  compare("Warm WASI command, against an echo child", median(times.ours), median(times.child), { most: 8 });
  child.close();
  await runtime.close();
}
