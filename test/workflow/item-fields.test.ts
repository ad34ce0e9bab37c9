import { expect, test } from "vitest";
import { evaluate } from "../../src/template/evaluate.js";
import { parseExpression } from "../../src/template/parse.js";

const rows = [
  { id: 1, status: 200, ok: false, timing: { total: 1 } },
  { id: 2, status: 404, ok: false, note: "gone" },
];
const run = (filters) =>
  evaluate(parseExpression(`rows | ${filters}`), { names: { rows, input: { limit: 400 } }, now: 0 });

test.for([
  ["where_exp: 'r', 'r.stauts >= 400'", "no item of `where_exp` has a field `stauts`"],
  ["where_exp: 'r', 'r.code >= 400'", "`code`"],
  ["reject_exp: 'r', 'r.timing.totl == 1'", "`totl`"],
  ["where_exp: 'r', 'r.status >= input.limt'", "`limt`"],
  ["find_exp: 'r', 'row.status == 404'", "`row` is not defined"],
  ["where_exp: 'r', 'r.ok && r.id'", "cannot read"],
  ["where: 'stauts', 404", "`stauts`"],
  ["map: 'Status'", "`Status`"],
  ["sum: 'statu'", "`statu`"],
])("`%s` is an error", ([filters, message]) => {
  expect(() => run(filters)).toThrow(message);
});

test.for([
  ["where_exp: 'r', 'r.status >= input.limit'", [2]],
  ["where_exp: 'r', 'r.status === 404'", [2]],
  ["where_exp: 'r', 'r.note'", [2]],
  ["reject_exp: 'r', 'r.note'", [1]],
  ["where_exp: 'r', 'not r.note'", [1]],
  ["where_exp: 'r', 'r.note | default: false'", [2]],
  ["where_exp: 'r', 'r.id == 1 or r.ok and r.note'", [1]],
  ["where_exp: 'r', 'r.error == nil'", [1, 2]],
  ["where_exp: 'r', 'r.ok and r.ms > 1'", []],
  ["where_exp: 'r', 'r.ms and r.ms > 1'", []],
  ["where_exp: 'r', '(r.stauts | default: 0) > 1'", []],
  ["where: 'error'", []],
  ["where: 'ip'", []],
  ["slice: 0, 0 | where_exp: 'r', 'r.stauts > 1'", []],
])("`%s` selects %j", ([filters, ids]) => {
  expect(run(`${filters} | map: 'id'`)).toEqual(ids);
});
