import { expect, test } from "vitest";
import { data, ECHO, handler, worldWith } from "./modules.js";

const LIMITS = { limits: { memory: "32MB" } };
const EXHAUSTED = { code: "resource_exhausted", details: { limit: "memory" } };
const grow = (pages) => `(drop (memory.grow (i32.const ${pages})))`;

test("a memory may grow up to the limit", async () => {
  expect(await (await worldWith(handler(grow(510) + ECHO), LIMITS)).output("a", { a: 1 })).toEqual({ a: 1 });
});

test.for([
  ["by one page", handler(grow(511) + ECHO)],
  ["by the largest number", handler(grow(-1) + ECHO)],
  ["in its start function", handler(ECHO, `(func $start ${grow(600)}) (start $start)`)],
  [
    "in a 64-bit memory",
    handler(`(drop (memory.grow $more (i64.const 600))) ${ECHO}`).replace(/\)$/, "(memory $more i64 1))"),
  ],
  ["from the start", handler(ECHO).replace('"memory") 1', '"memory") 600')],
])("going past the limit %s is `resource_exhausted`", async ([, source]) => {
  expect(await (await worldWith(source, LIMITS)).error("a")).toMatchObject(EXHAUSTED);
});

test("a module's own maximum refuses growth as it would anywhere", async () => {
  const body = `(select (i32.const 8) (i32.const 0) (i32.eq (memory.grow (i32.const 9)) (i32.const -1)))`;
  const source = handler(body, data(8, '"refused"')).replace('"memory") 1', '"memory") 1 4');
  expect(await (await worldWith(source, LIMITS)).output("a")).toBe("refused");
});

// Each holds the bytes of `memory.grow`, 40 00, in its operands.
test.for([
  "(drop (f32.const 0x1p-143))",
  "(drop (i32.load offset=64 (i32.const 0))) (block (br_if 0 (i32.const 1)) (block unreachable))",
  "(drop (i8x16.extract_lane_u 0 (v128.const i16x8 64 64 64 64 64 64 64 64)))",
  "(drop (struct.get $pair 0 (struct.new $pair (i32.const -64) (f64.const 0x1p-1068))))",
  "(block $out (try_table (catch_all $out) (br_table 0 1 (i32.const 0)) (block unreachable)))",
  "(memory.copy (i32.const 0) (i32.const 0) (i32.const 0)) (drop (i32.atomic.load offset=64 (i32.const 0)))",
])("growth is found, and nothing else is changed, beside %s", async (code) => {
  const types = "(rec (type $pair (struct (field i32) (field f64))) (type (array (mut i8))))";
  const body = `${code} (drop (memory.grow (i32.mul (local.get $length) (i32.const 100)))) ${ECHO}`;
  const world = await worldWith(handler(body, types), LIMITS);
  expect(await world.output("a", {})).toEqual({});
  expect(await world.error("a", { long: true })).toMatchObject(EXHAUSTED);
});

test("the memory of earlier calls never fails a later one", async () => {
  const fill = "(memory.fill (i32.const 131072) (i32.const 1) (i32.const 6553600))";
  const world = await worldWith(handler(grow(100) + fill + ECHO), LIMITS);
  for (let call = 0; call < 20; call++) expect(await world.output("a", { call })).toEqual({ call });
});
