import { readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { stringify } from "yaml";
import { toolName } from "../../src/catalog/tool.js";
import { encodeFrame, FrameReader } from "../../src/contract/frames.js";
import { nameProblem } from "../../src/contract/reference.js";
import { readContract } from "../../src/manifest/read-contract.js";
import { manifestShape } from "../../src/manifest/shape.js";
import { formatLock, readLock } from "../../src/packages/locks/lock-file.js";
import { digestOf } from "../../src/packages/snapshot.js";
import { readConfigText } from "../../src/policy/config-shape.js";
import { CHECKOUT, World } from "../support/world.js";
import { anyText, damaged, runs, unlessRefused } from "./support.js";

const YAML_SLIPS = [
  ":",
  ": ",
  "\n",
  "\n  ",
  "- ",
  "[",
  "]",
  "{",
  "}",
  "{{",
  "}}",
  '"',
  "'",
  "&a ",
  "*a",
  "!!x ",
  "<<: ",
  "\t",
  "---\n",
  "#",
  "|",
  "null",
  "1e999",
  "\0",
  "%",
  "? ",
];
const texts = (pattern) =>
  ["skills", "test/samples", "examples"].flatMap((root) =>
    readdirSync(join(CHECKOUT, root), { recursive: true })
      .filter((path) => pattern.test(path) && !path.includes("node_modules"))
      .sort()
      .map((path) => readFileSync(join(CHECKOUT, root, path), "utf8")),
  );
const read = (key, name, text) =>
  readContract({ folder: "/s", [key]: { name, text }, ignored: [], companions: [], hashes: {}, errors: [] });

function expectContractOrFaults({ contract, errors }) {
  expect(contract === undefined).toBe(errors.length > 0);
  for (const { message, path } of errors) expect([message.length > 0, path.startsWith("/s")]).toEqual([true, true]);
  if (contract) expect(nameProblem(contract.name)).toBeUndefined();
}

test("a damaged manifest or SKILL.md gives a contract or problems, and never both or a crash", () => {
  fc.assert(
    fc.property(damaged(texts(/(?:skill|workflows\/[^/]*)\.(?:yaml|json)$/), YAML_SLIPS), (text) =>
      expectContractOrFaults(read("manifest", "skill.yaml", text)),
    ),
    runs(400),
  );
  fc.assert(
    fc.property(
      damaged(
        texts(/SKILL\.md$/).map((text) => text.slice(0, 300)),
        YAML_SLIPS,
      ),
      (text) => expectContractOrFaults(read("instructions", "SKILL.md", text)),
    ),
    runs(300),
  );
});

test("a manifest with any value under any key reads the same as YAML and as JSON", () => {
  const keys = fc.constantFrom(...Object.keys(manifestShape.shape));
  const value = fc.letrec((tie) => ({
    any: fc.oneof(
      { maxDepth: 3 },
      fc.constantFrom(true, null, 0, -1, 2, "", "a", "1s", "a.ts", "fs-read", "{{ x }}", "http://a/"),
      fc.array(tie("any"), { maxLength: 3 }),
      fc.dictionary(fc.oneof(keys, fc.constantFrom("skill", "type", "__proto__", "parallel", "each")), tie("any"), {
        maxKeys: 3,
      }),
    ),
  })).any;
  fc.assert(
    fc.property(fc.dictionary(keys, value, { maxKeys: 3 }), (manifest) => {
      const json = read("manifest", "skill.yaml", JSON.stringify(manifest));
      const withoutLines = ({ contract }) =>
        JSON.stringify(contract, (key, each) => (/^lines?$/.test(key) ? undefined : each));
      expectContractOrFaults(json);
      expect(
        withoutLines(read("manifest", "skill.yaml", `\uFEFF${stringify(manifest).replaceAll("\n", "\r\n")}`)),
      ).toBe(withoutLines(json));
    }),
    runs(500),
  );
});

test("a damaged configuration gives settings or problems", () => {
  const [, example] = /```yaml\n(.*?)```/s.exec(readFileSync(join(CHECKOUT, "docs/configuration.md"), "utf8"));
  fc.assert(
    fc.property(damaged([example], YAML_SLIPS), (text) => {
      const { keys, errors } = readConfigText("/config.yaml", text, "user");
      return (keys === undefined) === errors.length > 0;
    }),
    runs(300),
  );
});

test("frames give back their messages however the bytes are cut", () => {
  const long = anyText.map((text) => `${text}é`.repeat(Math.ceil(16384 / (text.length + 1))));
  const message = fc.dictionary(
    anyText,
    fc.oneof(
      fc.jsonValue().map((value) => JSON.parse(JSON.stringify(value))),
      long,
      fc.array(fc.uint8Array()),
    ),
    { noNullPrototype: true, maxKeys: 4 },
  );
  fc.assert(
    fc.property(
      fc.array(message, { maxLength: 3 }),
      fc.integer({ min: 1, max: 9000 }),
      fc.boolean(),
      (messages, step, isHost) => {
        const pieces = messages.flatMap((each) => encodeFrame(each, isHost ? Buffer : undefined));
        const bytes = Buffer.concat(
          pieces.map((piece) => ("text" in piece ? Buffer.from(piece.text, piece.encoding) : piece)),
        );
        const received = [];
        const reader = new FrameReader({ receive: (each) => received.push(each) }, 100_000);
        for (let at = 0; at < bytes.length; at += step) reader.push(bytes.subarray(at, at + step));
        expect(JSON.stringify(received)).toBe(JSON.stringify(messages));
      },
    ),
    runs(100),
  );
});

test("no frame changes a prototype", () => {
  const path = fc.array(fc.constantFrom("a", "__proto__", "constructor", "prototype", "x", 0), { maxLength: 4 });
  fc.assert(
    fc.property(
      fc.constantFrom('{"a":{"x":null}}', '{"__proto__":null}', "[null]", "null"),
      path,
      fc.integer({ min: -1, max: 3 }),
      (message, at, length) => {
        const json = Buffer.from(`[${message},[[${JSON.stringify(at)},"text",${length}]]]`);
        const reader = new FrameReader({
          receive: (each) => expect([Object.prototype, Array.prototype]).toContain(Object.getPrototypeOf(each ?? {})),
        });
        try {
          reader.push(Buffer.concat([new Uint8Array(Uint32Array.of(json.length, 2).buffer), json, Buffer.from("ab")]));
        } catch (error) {
          expect(error.name).not.toBe("AssertionError");
        }
        expect([{}.x, [].x, {}.a]).toEqual([undefined, undefined, undefined]);
      },
    ),
    runs(500),
  );
});

const hex = fc.constantFrom(..."012").map((digit) => digit.repeat(64));
const entry = fc.record({
  source: anyText,
  version: anyText,
  digest: hex.map((each) => `sha256:${each}`),
  resolved: fc.record({ type: fc.constant("git"), location: anyText }),
});
const lock = fc.uniqueArray(
  fc.tuple(
    anyText.filter((name) => !nameProblem(name)),
    entry,
  ),
  { selector: ([name]) => name, maxLength: 5 },
);

test("a lock file has one text for its entries in any order, and gives them back", () => {
  const world = new World();
  const reread = (text) => readLock(world.write({ lock: text }).path("lock")).skills;
  fc.assert(
    fc.property(lock, (entries) => {
      const text = formatLock(new Map(entries));
      expect(formatLock(new Map(entries.toReversed()))).toBe(text);
      expect(reread(`\uFEFF${text.replaceAll("\n", "\r\n")}`)).toEqual(new Map(entries));
    }),
    runs(200),
  );
  const whole = formatLock(
    new Map(
      fc.sample(
        lock.filter((entries) => entries.length > 1),
        { seed: 1, numRuns: 1 },
      )[0],
    ),
  );
  fc.assert(
    fc.property(damaged([whole], [...YAML_SLIPS, "\n<<<<<<< a\n", "\n=======\n", "../"]), (text) => {
      for (const [name, { digest }] of unlessRefused(() => reread(text)) ?? [])
        expect([nameProblem(name), digest.length]).toEqual([undefined, 71]);
    }),
    runs(300),
  );
});

test("two folders have one digest exactly when they have the same files", () => {
  const files = fc.uniqueArray(fc.tuple(fc.constantFrom("a", "b", "ab", "a/b", "é", "e\u0301", "\0\0\0\u0001a"), hex), {
    selector: ([path]) => path.normalize(),
    maxLength: 2,
  });
  const plain = (list) => JSON.stringify(list.map(([path, hash]) => [path.normalize(), hash]).sort());
  fc.assert(
    fc.property(files, files, (a, b) => (digestOf(a) === digestOf(b.toReversed())) === (plain(a) === plain(b))),
    runs(2000),
  );
});

test("different entry points have different tool names, and each is legal", () => {
  const word = fc
    .array(fc.constantFrom("a", "b", "_", "-", ".", "é", "汉", "x".repeat(23)), { minLength: 1, maxLength: 4 })
    .map((parts) => parts.join(""));
  const qualified = fc.array(word, { minLength: 1, maxLength: 2 }).map((parts) => parts.join(":"));
  fc.assert(
    fc.property(
      fc.uniqueArray(qualified, { maxLength: 200, size: "max" }),
      (names) => new Set(names.map(toolName).filter((name) => /^[\w-]{1,48}$/.test(name))).size === names.length,
    ),
    runs(50),
  );
});
