import { expect, test } from "vitest";
import { programFailure } from "../../src/runners/program-failure.js";

const FRAMES = "    at open (file:///a.js:1:2)\n    at async main (file:///a.js:3:4)";

test.for([
  ["Node's frames", `Starting\nFatal: Error: no database\n${FRAMES}`, "Fatal: Error: no database"],
  ["an error's properties", `Error: no database\n${FRAMES} {\n  errcode: 14\n}`, "Error: no database"],
  ["the rest of a message", `Error: no module\nRequire stack:\n- /a.js\n${FRAMES}`, "Error: no module"],
  [
    "Java's frames",
    "Caused by: java.io.IOException: full\n\tat A.b(A.java:1)\n\t... 3 more",
    "Caused by: java.io.IOException: full",
  ],
  ["Ruby's frames", "a.rb:1:in 'b': full (IOError)\n\tfrom a.rb:2:in 'c'", "a.rb:1:in 'b': full (IOError)"],
  [
    "an exception group's rule",
    "  | ExceptionGroup: tasks\n  +-+--- 1 ---\n    | OSError: full\n    +------",
    "OSError: full",
  ],
  ["Go's goroutines", "panic: full\n\ngoroutine 1 [running]:\nmain.main()\n\t/a.go:5 +0x1d", "panic: full"],
  ["Rust's note", "thread 'main' panicked at a.rs:1:2:\nfull\nnote: run with `RUST_BACKTRACE=1`", "full"],
  ["an earlier trace", `Error: retrying\n${FRAMES}\ngave up`, "gave up"],
])("a failure names its cause, and not %s", ([, stderr, cause]) => {
  const { message } = programFailure({ status: 1, stdout: "", stderr }, {});
  expect(message).toBe(`The program ended with status 1: ${cause}`);
});
