import { symlinkSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { needs, REAL } from "../support/processes.js";
import { serve } from "../support/server.js";
import { CHECKOUT, World } from "../support/world.js";

const CODE = `const { text } = await (await fetch("https://api.example.com/" + input.id, { headers: { authorization: context.secret("KEY") } })).json();
  const { stdout } = await context.exec("git", ["status"]);
  await context.fs.writeFile("out.txt", await context.fs.readFile("in.txt", "utf8"));
  return { text, stdout, called: await context.call("other", { a: 1, b: 2 }), user: context.env.USER, year: new Date().getUTCFullYear() };`;
const permissions = [
  "network:https://api.example.com",
  "secret:KEY",
  "exec:git",
  "fs-write",
  "skill:other",
  "env:USER",
];
const SCENE = `
  input: { id: 7 }
  files: { in.txt: 1.10 }
  env: { USER: tester }
  now: 2031-01-02T03:04:05Z
  mocks:
    fetch: [{ url: "https://api.example.com/*", json: { text: hello } }]
    exec: [{ program: git, args: [status], stdout: clean }]
    call: [{ skill: other, input: { a: 2 }, output: wrong }, { skill: other, input: { a: 1 }, output: null }]`;

test("cases run against files and mocks, with no approval, and a failure shows a diff", async () => {
  const world = new World().skill("a", CODE, { permissions, confirm: true }).write({
    "skills/a/tests/all.yaml": `\uFEFF- name: passes${SCENE}
  expect:
    output: { text: hello, stdout: clean, called: null, user: tester, year: 2031 }
    files: { out.txt: "1.10", none.txt: false }
- name: fails <here> & "now"${SCENE}
  expect:
    contains: { text: goodbye }
`.replaceAll("\n", "\r\n"),
  });
  const before = world.tree();
  const { status, stdout, stderr } = await world.cli(["test", "--junit", "../junit.xml"]);
  expect([status, stderr, world.tree()]).toEqual([1, "1 passed, 1 failed\n", before]);
  expect(stdout).toBe(`ok      a: passes
FAILED  a: fails <here> & "now" (skills/a/tests/all.yaml:13)
    The output differs:
    --- expected
    +++ actual
    @@ -1,1 +1,1 @@
    -text: goodbye
    +text: hello
`);
  expect(world.read("../junit.xml")).toMatch(
    /<testsuites tests="2" failures="1".*name="fails &#60;here&#62; &#38; &#34;now&#34;".*<failure message="The output differs:">/s,
  );
  expect((await world.json(["test", "a", "--filter", "passes"])).status).toBe(0);
});

test("an effect that is not mocked fails its case, even if the skill catches it, and nothing real is reached", async () => {
  const { origin, requests } = await serve();
  const world = new World({ "real.txt": "real", "../outside.txt": "outside" });
  const code = `if (input.path) return context.fs.readFile(input.path, "utf8"); if (input.env) return context.env.PATH ?? null; return fetch("${origin}").catch(() => 1);`;
  world.skill("a", code, { permissions: [`network:${origin}`, "fs-read", `fs-read:${world.root}`, "env:PATH"] }).write({
    "skills/a/tests/all.yaml": [
      { expect: { output: 1 } },
      { input: { path: "real.txt" }, expect: { error: "not_found" } },
      { input: { path: world.path("../outside.txt") }, expect: { error: "permission_denied" } },
      { input: { env: true }, expect: { output: null } },
      { input: { env: true }, expect: { error: "skill_failed" } },
    ],
  });
  const { cases } = await world.json(["test", "a"]);
  expect(cases.map(({ ok }) => ok)).toEqual([false, true, true, true, false]);
  expect([cases[0].faults, requests]).toEqual([[`No mock answers this: GET ${origin}/. [not_found]`], []]);
});

test("a program is tested in its jail, with its plain HTTP mocked", REAL, async (context) => {
  for (const program of ["bwrap", "python3"]) needs(context, program);
  const code =
    'import urllib.request as web; open("out.txt", "wb").write(web.urlopen("http://example.com/").read()); print(1)';
  const mocks = { fetch: [{ url: "http://example.com", body: "page" }] };
  const world = new World({
    "skills/a/skill.yaml": { command: ["python3", "-c", code], permissions: ["fs-write", "network"] },
    "skills/a/tests/all.yaml": [{ mocks, expect: { files: { "out.txt": "page" } } }, {}],
  });
  expect((await world.json(["test"])).cases.map(({ faults }) => faults)).toEqual([
    [],
    ["No mock answers this: GET http://example.com/. [not_found]"],
  ]);
});

test("a case file that is wrong fails, with its place, and the others still run", async () => {
  const wrong = [
    ["name: a\nexpects: {}", "0.yaml:2"],
    ["expect: { error: nonsense }", "1.yaml:1"],
    ["", "has no case"],
    ["files: { ../out.txt: x }", "outside the test's workspace"],
    ["expect: { files: { /out.txt: false } }", "outside the test's workspace"],
    ["files: { a: x, a/b: x }", "Cannot make"],
    ["expect: { error: timeout, output: 1 }", "cannot expect both"],
    ["now: 5", "is not a time"],
    ["mocks: { fetch: [{ url: x, headers: { a b: c } }] }", "headers"],
  ];
  const world = new World()
    .skill("a", "return 1")
    .write(Object.fromEntries(wrong.map(([text], at) => [`skills/a/tests/${at}.yaml`, text])))
    .write({ "skills/a/tests/right.YML": "name: right", "skills/a/tests/._right.yaml": "\0" });
  symlinkSync("right.YML", world.path("skills/a/tests/link.yaml"));
  const { status, cases } = await world.json(["test", "--junit", "junit.xml"]);
  const said = [...wrong.map(([, words]) => words), "is a link"].map((words) => [expect.stringContaining(words)]);
  expect([status, cases.map(({ faults }) => faults)]).toEqual([1, [...said, []]]);
  expect(world.read("junit.xml")).toContain('tests="11" failures="10"');
  expect(await world.json(["test", "skills/a/tests/right.YML"])).toMatchObject({ status: 0, passed: 1 });
  world.write({ "skills/a/tests/none.yaml": "[]" });
  expect((await world.json(["test", "skills/a/tests/none.yaml"])).error.code).toBe("not_found");
});

test("an expectation means what it says, however it is spelled", async () => {
  const code =
    'await context.fs.writeFile("d/out.txt", "007"); if (input.fail) throw new Error("404"); return "hello world"';
  const verdicts = {
    "expect: { files: { ./d/out.txt: false } }": false,
    "expect: { files: { d: false } }": false,
    "expect: { files: { ./d//out.txt: 007, d/: , e/: false } }": true,
    "files: { empty.txt: , e/: }, expect: { files: { empty.txt: '', e/: '' } }": true,
    "expect: { contains: lo wo }": true,
    "expect: { contains: bye }": false,
    "input: { fail: true }, expect: { error: { message: 404 } }": true,
  };
  const file = Object.keys(verdicts).map((each) => `- { ${each} }`);
  const world = new World().skill("a", code, { permissions: ["fs-write"] });
  const { cases } = await world.write({ "skills/a/tests/all.yaml": file.join("\n") }).json(["test"]);
  expect(cases.map(({ ok }) => ok)).toEqual(Object.values(verdicts));
});

test.for(["ts", "python", "shell"])("the `%s` template's cases pass", REAL, async (kind, context) => {
  if (kind !== "ts") for (const program of ["bwrap", "python3"]) needs(context, program);
  const world = new World();
  await world.cli(["init", "hi", "--kind", kind]);
  expect(await world.json(["test"], { cwd: "skills/hi" })).toMatchObject({ status: 0, passed: 3 });
});

test("every bundled skill has cases, and they pass", { ...REAL, timeout: 180_000 }, async (context) => {
  for (const program of ["bwrap", "chromium"]) needs(context, program);
  const world = new World();
  const { cases } = await world.json(["test", join(CHECKOUT, "dist/skills")]);
  expect(cases.filter(({ ok }) => !ok).map(({ skill, faults }) => [skill, faults])).toEqual([]);
  expect([...new Set(cases.map(({ skill }) => skill))].sort()).toEqual(
    (await world.json(["list"])).skills.map(({ name }) => name),
  );
});
