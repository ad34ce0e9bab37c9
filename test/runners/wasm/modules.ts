import { World } from "../../support/world.js";
import { install, wat } from "./build.js";

const escaped = (text) => Array.from(Buffer.from(text), (byte) => `\\${byte.toString(16).padStart(2, "0")}`).join("");

/** A data segment. */
export const data = (address, text) => `(data (i32.const ${address}) "${escaped(text)}")`;

/** A WASI command. `$print` takes a descriptor, an address and a length, and `$exit` a status. */
export const command = (body, more = "") => `(module
  (import "wasi_snapshot_preview1" "fd_write" (func $write (param i32 i32 i32 i32) (result i32)))
  (import "wasi_snapshot_preview1" "proc_exit" (func $exit (param i32)))
  ${more}
  (memory (export "memory") 1)
  (func $print (param $fd i32) (param $at i32) (param $length i32)
    (i32.store (i32.const 0) (local.get $at))
    (i32.store (i32.const 4) (local.get $length))
    (drop (call $write (local.get $fd) (i32.const 0) (i32.const 1) (i32.const 8))))
  (func (export "_start") ${body}))`;

/** A WASI command that prints, then does `ending`. */
export function printing({ stdout = "", stderr = "", ending = "" }) {
  const print = (fd, at, text) =>
    `(call $print (i32.const ${fd}) (i32.const ${at}) (i32.const ${Buffer.byteLength(text)}))`;
  return command(print(1, 1000, stdout) + print(2, 9000, stderr) + ending, data(1000, stdout) + data(9000, stderr));
}

/** A module with `handle_input($at, $length)`, whose allocator grows the memory for each request. */
export const handler = (body, more = "", allocator = "alloc") => `(module
  ${more}
  (memory (export "memory") 1)
  (func (export "${allocator}") (param $length i32) (result i32)
    (i32.shl (memory.grow (i32.add (i32.shr_u (local.get $length) (i32.const 16)) (i32.const 1))) (i32.const 16)))
  (func (export "handle_input") (param $at i32) (param $length i32) (result i32) ${body}))`;

export const ECHO = "(local.get $at)";

/** A world with one skill, `a`. */
export async function worldWith(source, manifest = {}) {
  return install(new World(), "a", typeof source === "string" ? await wat(source) : source, manifest);
}
