import { readFileSync } from "node:fs";
import { Ajv } from "ajv";
import { expect, test } from "vitest";
import { parse } from "yaml";
import { ERROR_CODES } from "../../src/contract/errors.js";
import { readContract } from "../../src/manifest/read-contract.js";
import { CHECKOUT } from "../support/world.js";

function read(yaml, companions = [], name = "skill.yaml") {
  return readContract({
    folder: "/x/folder",
    manifest: { name, text: yaml },
    ignored: [],
    companions,
    hashes: {},
    errors: [],
  });
}
const main = (yaml) => read(`entry: a.ts\n${yaml}`).contract.main;
const MB = 1024 * 1024;

test("the error codes keep their exit and HTTP statuses", () => {
  const byStatus = {};
  for (const [code, { exit, http }] of Object.entries(ERROR_CODES))
    byStatus[`${exit} ${http}`] = [byStatus[`${exit} ${http}`], code].join(" ").trim();
  expect(byStatus).toEqual({
    "1 500": "skill_failed invalid_output internal",
    "2 400": "usage invalid_input",
    "2 422": "invalid_manifest invalid_config",
    "2 404": "not_found",
    "2 409": "conflict",
    "3 403": "permission_denied approval_required confirmation_required untrusted integrity",
    "3 401": "unauthenticated",
    "3 429": "quota_exceeded",
    "4 422": "resource_exhausted",
    "4 504": "timeout",
    "5 503": "requirement_missing incompatible sandbox_unavailable unavailable",
    "130 499": "cancelled",
  });
});

test("numbers in a name or a version are read as written", () => {
  expect(read("name: 2048\nversion: 1.10\nentry: a.ts").contract).toMatchObject({ name: "2048", version: "1.10" });
  expect(read('{"name": 2048, "version": 1.10, "entry": "a.ts"}', [], "skill.json").contract).toMatchObject({
    name: "2048",
    version: "1.10",
  });
  expect(read("entry: a.ts").contract).toMatchObject({ name: "folder", version: "0.0.0" });
});

test.for([
  ["memory: 64MB", { memory: 64 * MB }],
  ["memory: 64 mb", { memory: 64 * MB }],
  ["memory: 64MiB", { memory: 64 * MB }],
  ["timeout: 30s", { timeout: 30_000 }],
  ["timeout: 30 s, cpu: 1.5m", { timeout: 30_000, cpu: 90_000 }],
  ["memory: , requests: 0", { requests: 0 }],
])("limits: %s", ([text, limits]) => expect(main(`limits: { ${text} }`).limits).toEqual(limits));

test("other spellings mean the same", () => {
  const schema = { type: "object" };
  for (const key of ["input", "input_schema", "inputSchema"])
    expect(main(`${key}: { type: object }`).input).toEqual(schema);
  for (const key of ["output", "output_schema", "outputSchema"])
    expect(main(`${key}: { type: object }`).output).toEqual(schema);
  expect(main("sandbox: { memoryLimitMB: 32, cpuTimeLimitMS: 5, networkTimeoutMS: 7 }").limits).toEqual({
    memory: 32 * MB,
    cpu: 5,
    requestTimeout: 7,
  });
  expect(main("runtime: node@18.18.0\nruntimeCompatibility: [skillcell@^1]").engines).toEqual({
    node: ">=18.18.0",
    skillcell: "^1",
  });
  expect(main("permissions:").permissions).toEqual([]);
  expect(read("entry: a.ts\ntrigger: hello\nprotocolVersion: 0.3")).toMatchObject({
    warnings: [],
    contract: { triggers: ["hello"] },
  });
  expect(
    read("execution: { runtime: node@20, timeout_ms: 9, dependencies: ['@a/b@1.2.3', c] }", ["execute.js"]).contract
      .main,
  ).toMatchObject({
    body: { kind: "js", entry: "execute.js", returnsErrors: true },
    engines: { node: ">=20" },
    limits: { timeout: 9 },
    dependencies: { "@a/b": "1.2.3", c: "*" },
  });
});

test("permissions have one spelling once read", () => {
  const written =
    "read:file, write:file, 'fs:out/*', execute:shell, process-env, dns:resolve, 'fs:*', 'network:HTTPS://API.Example.com/'";
  expect(
    main(`permissions: [${written}]`).permissions.map(({ kind, target }) => [kind, target].join(" ").trim()),
  ).toEqual([
    ...["fs-read", "fs-write", "fs-read out", "fs-write out", "exec", "env", "dns", "network https://api.example.com"],
  ]);
});

test.for([
  ["entry: a.wasm", "wasm"],
  ["command: [python3, a.py]", "process"],
  ["prompt: p.md", "prompt"],
  ["steps: []", "workflow"],
  ["url: https://example.com", "remote"],
])("%s is a %s skill", ([text, kind]) => expect(read(text).contract.kind).toBe(kind));

test.for([
  ["limits:\n  memory: 64", 3, "has no unit", "64MB"],
  ["limits:\n  timeout: 30", 3, "has no unit", "30s"],
  ["limits:\n  memroy: 64MB", 3, "not a known key", "`memory`"],
  ["sandbox:\n  memoryLimit: 64", 3, "not a known key", "`memoryLimitMB`"],
  ["permissions:\n  - fs-read\n  - fs-raed", 4, "not a permission", "`fs-read`"],
  ["permissions: ['network:example.com']", 2, "not an origin", "https://"],
  ["permissions: ['fs-read:*.md']", 2, "a pattern", "folder"],
  ["name: a/b", 2, "cannot name a skill", "letters"],
  ["command: [x]", 2, "cannot both be given", "Keep one"],
  ["entry: b.ts", 2, "given twice", "Keep one"],
  ["input:\n  type: objekt", 3, "not a valid JSON Schema", "properties"],
  ["input: { $ref: 'http://127.0.0.1:1/schema' }", 2, "none is ever fetched", "properties"],
  ["dependencies:\n  a: git+https://example.com/a.git", 3, "not a registry package", "git sources"],
  ["dependencies:\n  a: npm:b@1", 3, "not a registry package", "git sources"],
  ["engines: { node: twenty }", 2, "not a version range", ">=20"],
  ["description: a: b", 2, "not valid YAML", "quotes"],
  ["actions:\n  one:\n    limits: { cpu: soon }", 4, "not understood", "30s"],
  ["manifestVersion: 2", 2, "version 2", "Upgrade"],
])("%j is an error with its line and a hint", ([text, line, message, hint]) => {
  const { contract, errors } = read(`entry: a.ts\n${text}`);
  expect(contract).toBeUndefined();
  expect(errors[0]).toEqual({
    path: "/x/folder/skill.yaml",
    line,
    message: expect.stringContaining(message),
    hint: expect.stringContaining(hint),
  });
});

test("an entry stays within the folder", () => {
  for (const entry of ["../a.ts", "/a.ts", "a/../../b.ts", "C:\\a.ts"])
    expect(read(`entry: ${entry}`).errors[0].message).toContain("outside");
});

test("an unknown key warns, with the nearest known one", () => {
  const { contract, warnings } = read("entry: a.ts\npermisions: [network]\nruntimeCompatibility: [other@1]");
  expect(contract.main.permissions).toEqual([]);
  expect(warnings).toMatchObject([
    { line: 2, hint: "Did you mean `permissions`?" },
    { line: 3, message: expect.stringContaining("another runtime") },
  ]);
});

test("aliases that multiply, or hold themselves, are refused", () => {
  const levels = Array.from({ length: 12 }, (_, n) => `k${n + 1}: &k${n + 1} [${Array(9).fill(`*k${n}`)}]`);
  for (const text of [`k0: &k0 [x]\n${levels.join("\n")}`, "input: &a { items: *a }", `x: ${"[".repeat(50_000)}`]) {
    expect(read(`entry: a.ts\n${text}`).contract).toBeUndefined();
  }
});

test("the generated JSON Schema accepts the samples, and refuses a wrong key", () => {
  const check = new Ajv({ strict: false }).compile(
    JSON.parse(readFileSync(`${CHECKOUT}/dist/skill.schema.json`, "utf8")),
  );
  for (const file of [
    "native-ts/skill.yaml",
    "execution-block/skill.yaml",
    "entry-json/skill.json",
    "wasm-manifest/manifest.json",
    "python-actions/skill.yaml",
  ]) {
    expect([file, check(parse(readFileSync(`${CHECKOUT}/test/samples/${file}`, "utf8"))), check.errors]).toEqual([
      file,
      true,
      null,
    ]);
  }
  expect(check({ limits: { memroy: "1MB" } })).toBe(false);
});
