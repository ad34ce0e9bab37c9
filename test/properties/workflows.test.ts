import fc from "fast-check";
import { expect, test } from "vitest";
import { readContract } from "../../src/manifest/read-contract.js";
import { evaluate } from "../../src/template/evaluate.js";
import { parseExpression } from "../../src/template/parse.js";
import { damaged, joined, runs } from "./support.js";

const read = (manifest) =>
  readContract({
    folder: "/s",
    manifest: { name: "skill.yaml", text: JSON.stringify(manifest) },
    ignored: [],
    companions: [],
    hashes: {},
    errors: [],
  });

function resultOf(manifest, names) {
  const { contract, errors } = read({ steps: [], ...manifest });
  expect(errors).toEqual([]);
  return evaluate(contract.main.body.workflow.result, { names, now: 0 });
}

/** What would be rewritten, were it not in quotes. */
const lookalike = joined([
  "===",
  "!==",
  "$.a",
  "[]",
  "{}",
  "}}",
  "{{",
  " .5",
  " .a",
  "| len",
  "len a",
  "(not",
  '"0"',
  "好",
]);

test("every spelling of a condition gives what JavaScript does", () => {
  const size = fc.constantFrom(
    "input.list.size",
    ".input.list.size",
    "len input.list",
    "len(input.list)",
    "(input.list | len)",
  );
  const comparison = fc
    .tuple(size, fc.constantFrom("==", "===", "!=", "!==", "<", ">"), fc.constantFrom("0", "2", ".5", "-.5"))
    .map(([left, sign, right]) => ({
      text: `${left} ${sign} ${right}`,
      holds: (n) => ({ "=": n === +right, "!": n !== +right, "<": n < +right, ">": n > +right })[sign[0]],
    }));
  const { condition } = fc.letrec((tie) => ({
    condition: fc.oneof(
      { maxDepth: 3 },
      comparison,
      tie("condition").map(({ text, holds }) => ({ text: `not (${text})`, holds: (n) => !holds(n) })),
      fc.tuple(tie("condition"), fc.constantFrom("and", "or"), tie("condition")).map(([a, word, b]) => ({
        text: `(${a.text}) ${word} (${b.text})`,
        holds: (n) => (word === "and" ? a.holds(n) && b.holds(n) : a.holds(n) || b.holds(n)),
      })),
    ),
  }));
  fc.assert(
    fc.property(condition, fc.nat(3), ({ text, holds }, n) => {
      expect(resultOf({ result: `{{ ${text} }}` }, { input: { list: Array(n).fill(0) } })).toBe(holds(n));
    }),
    runs(300),
  );
});

test("neither a quoted text nor a value is rewritten", () => {
  fc.assert(
    fc.property(lookalike, lookalike, (quoted, value) => {
      const result = `<{{ '${quoted}' | append: input.value }}>`;
      expect(resultOf({ result }, { input: { value } })).toBe(`<${quoted}${value}>`);
    }),
    runs(300),
  );
});

test("`$.name` is that part of the last step to name it", () => {
  const naming = fc.tuple(fc.constantFrom("a", "ab", "len", "size", "é"), fc.constantFrom("a", "b", "len"));
  fc.assert(
    fc.property(fc.array(naming, { minLength: 1, maxLength: 4 }), (namings) => {
      const steps = namings.map(([name, part], at) => ({
        name: `s${at}`,
        skill: "x",
        output: { [name]: `$.${part}` },
      }));
      const ended = namings.map(([, part], at) => [`s${at}`, { output: { [part]: { at } } }]);
      const result = namings.map(([name]) => `{{ $.${name}.at }}`);
      expect(resultOf({ steps, result }, { steps: Object.fromEntries(ended) })).toEqual(
        namings.map(([name]) => namings.findLastIndex(([other]) => other === name)),
      );
    }),
    runs(200),
  );
});

test("a damaged expression is plain data once read, or an error with a hint", () => {
  const whole = [
    "len input.list > 0 and not (input.a === 'b')",
    "input.a[0].b | slice 0 2 | default: []",
    "(1..input.n)",
  ];
  fc.assert(
    fc.property(damaged(whole, [..."()[]{}|:,.'\"$=<-\\ ", "not ", " or "]), (source) => {
      let parsed: unknown;
      try {
        parsed = parseExpression(source);
      } catch (error) {
        expect(error).toMatchObject({ code: "invalid_manifest", hint: expect.stringMatching(/./) });
        return;
      }
      expect(JSON.parse(JSON.stringify(parsed))).toEqual(parsed);
    }),
    runs(1000),
  );
});
