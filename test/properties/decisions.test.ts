import { BlockList } from "node:net";
import { posix } from "node:path";
import fc from "fast-check";
import { expect, test } from "vitest";
import { mayUse } from "../../src/callers/callers.js";
import { formatPermission, parsePermission } from "../../src/contract/permission.js";
import { covers, forbids, resolvePermissions, withoutDenied } from "../../src/policy/coverage.js";
import { readable, writable } from "../../src/policy/file-access.js";
import { allowedAddress, allowedUrl } from "../../src/policy/network-access.js";
import { ProtectedPaths } from "../../src/policy/protected-paths.js";
import { compileArguments } from "../../src/runners/process/arguments.js";
import { anyText, joined, runs, unlessRefused } from "./support.js";

const WORKSPACE = "/nowhere/w";
const grantOf = (permissions, denials = []) => ({
  workspace: WORKSPACE,
  cwd: WORKSPACE,
  permissions,
  denials,
  originLists: [],
  sealed: [],
  readOnly: [],
});
const path = joined(["a", "ab", "a b", "..", ".", "", "é", "w", ".git", ".GIT"], "/", 5);
const host = fc.constantFrom("example.com", "a.example.com", "EXAMPLE.com.", "badexample.com", "10.0.0.1", "localhost");
const url = fc
  .tuple(fc.constantFrom("http", "https"), host, fc.constantFrom("", ":80", ":443", ":8080"))
  .map(([scheme, name, port]) => `${scheme}://${name}${port}`);
const written = fc.oneof(
  fc.tuple(fc.constantFrom("fs-read", "fs-write"), path).map(([kind, target]) => `${kind}:./${target}`),
  url.map((origin) => `network:${origin}`),
  fc.constantFrom(
    "network",
    "network:https://*",
    "network:https://*.example.com",
    "network:http://example.com:*",
    "exec",
    "exec:git",
  ),
);
const permission = written.map((text) => resolvePermissions(parsePermission(text), WORKSPACE)[0]);

/** What a grant allows of one path and one URL. */
function allowed(grant, file, address) {
  const follow = (each) => each;
  return [
    () => readable(grant, file, follow),
    () => writable(grant, file, follow),
    () => allowedUrl(grant, new URL(address)),
  ].map((work) => unlessRefused(work) !== undefined);
}

test("any text is a permission with one spelling, or a coded error", () => {
  const text = fc.oneof(
    anyText,
    written,
    joined([
      "fs",
      "fs-read",
      "network",
      "skill",
      "env",
      ":",
      "://",
      "https",
      "*",
      "/",
      ".",
      "a",
      " ",
      "[::1]",
      "0",
      "@",
    ]),
  );
  fc.assert(
    fc.property(text, (typed) => {
      for (const each of unlessRefused(() => parsePermission(typed)) ?? [])
        expect(parsePermission(formatPermission(each))).toEqual([each]);
    }),
    { ...runs(3000), examples: [["fs:a /"]] },
  );
});

test("a path is readable exactly where its segments start with the granted ones, and `.git` is always protected", () => {
  const segments = (each) => posix.resolve(WORKSPACE, each).split("/").filter(Boolean);
  const guarded = new ProtectedPaths(grantOf([]));
  fc.assert(
    fc.property(path, path, (granted, asked) => {
      const [reads, writes] = allowed(
        grantOf([{ kind: "fs-write", target: posix.resolve(WORKSPACE, granted) }]),
        asked,
        "http://a",
      );
      expect(reads).toBe(segments(granted).every((name, at) => segments(asked)[at] === name));
      const lands = writes && !guarded.has(posix.resolve(WORKSPACE, asked));
      expect(lands).toBe(reads && !segments(asked).some((name) => /^\.git$/i.test(name)));
    }),
    runs(3000),
  );
});

test("a permission that covers another allows all that the other does", () => {
  fc.assert(
    fc.property(permission, permission, path, url, (outer, inner, file, address) => {
      const wide = allowed(grantOf([outer]), file, address);
      return !covers(outer, inner) || allowed(grantOf([inner]), file, address).every((is, at) => !is || wide[at]);
    }),
    runs(4000),
  );
});

test("a denial only ever narrows, and leaves nothing of what it forbids", () => {
  fc.assert(
    fc.property(fc.array(permission, { maxLength: 3 }), permission, path, url, (asked, denial, file, address) => {
      const left = withoutDenied(asked, [denial]);
      const [before, after, denied] = [grantOf(asked), grantOf(left, [denial]), grantOf([denial])].map((grant) =>
        allowed(grant, file, address),
      );
      const own = ["fs-read", "fs-write", "network"].indexOf(denial.kind);
      return (
        after.every((is, at) => !is || before[at]) &&
        !(after[own] && denied[own]) &&
        !left.some((each) => forbids(denial, each))
      );
    }),
    runs(3000),
  );
});

test("a wildcard reaches no inner address, in any spelling of a URL or answer of a resolver", () => {
  const inner = new BlockList();
  for (const range of [
    "0.0.0.0/8",
    "10.0.0.0/8",
    "100.64.0.0/10",
    "127.0.0.0/8",
    "169.254.0.0/16",
    "172.16.0.0/12",
    "192.168.0.0/16",
    "224.0.0.0/3",
  ])
    inner.addSubnet(range.split("/")[0], Number(range.split("/")[1]));
  const grant = grantOf([{ kind: "network" }]);
  const named = allowedUrl(grant, new URL("https://example.com"));
  const octet = fc.nat(255);
  fc.assert(
    fc.property(
      fc.tuple(
        fc.constantFrom(0, 8, 10, 100, 127, 169, 172, 192, 224, 255),
        fc.oneof(octet, fc.constantFrom(254, 168)),
        octet,
        octet,
      ),
      (octets) => {
        const [dotted, number] = [octets.join("."), octets.reduce((sum, each) => sum * 256 + each)];
        const addresses = [dotted, `::ffff:${dotted}`, `64:ff9b::${dotted}`];
        const hosts = [
          dotted,
          `${dotted}.`,
          number,
          `0x${number.toString(16)}`,
          octets.map((each) => `0${each.toString(8)}`).join("."),
          ...addresses.slice(1).map((each) => `[${each}]`),
        ];
        const verdicts = [
          ...hosts.map((each) => () => allowedUrl(grant, new URL(`http://${each}/`))),
          ...addresses.map((each) => () => allowedAddress(grant, named, each)),
        ].map((work) => unlessRefused(work) !== undefined);
        expect(new Set(verdicts).size).toBe(1);
        if (inner.check(dotted) || octets[0] === 8) expect(verdicts[0]).toBe(octets[0] === 8);
      },
    ),
    runs(500),
  );
});

test("a value is exactly one argument, whatever is in it, and never an option", async () => {
  const render = await compileArguments(["{{ input.a }}", ["--b={{ input.b }}"], "--", "{{ input.list }}"]);
  const text = fc.oneof(anyText, joined(["{{", "}}", "input.b", " ", "$(x)", "'", "\n", "-", "{%", "$&"]));
  fc.assert(
    fc.property(text, fc.option(text, { nil: undefined }), fc.array(text), (a, b, list) => {
      const expected = a.startsWith("-") ? undefined : [a, ...(b === undefined ? [] : [`--b=${b}`]), "--", ...list];
      expect(unlessRefused(() => render({ input: { a, b, list } }))).toEqual(expected);
    }),
    runs(1000),
  );
});

test("a caller's pattern matches as the same regular expression would", () => {
  fc.assert(
    fc.property(
      joined(["a", "b", "*"]),
      joined(["a", "b"]),
      (pattern, name) =>
        mayUse({ skills: [pattern] }, name) === new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name),
    ),
    runs(3000),
  );
});
