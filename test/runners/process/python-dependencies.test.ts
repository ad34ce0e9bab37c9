/** @module-tag real */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { allNeed, python } from "../../support/jailed.js";
import { serve } from "../../support/server.js";

allNeed("bwrap", "python3", "pip3");
const USES_IT = "import doubler; print(doubler.double(21))";

/** An index with one wheel, and one source package whose build would leave a mark. */
async function indexFor(world) {
  world.write({
    "../index/doubler.py": "def double(n): return n * 2",
    "../index/doubler-1.2.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: doubler\nVersion: 1.2.0\n",
    "../index/doubler-1.2.0.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
    "../index/doubler-1.2.0.dist-info/RECORD": "",
    "../index/built-1.0/setup.py": `open("${world.path("../mark")}", "w")`,
  });
  const files = { doubler: "doubler-1.2.0-py3-none-any.whl", built: "built-1.0.zip" };
  const zip = (...args) => execFileSync("python3", ["-m", "zipfile", "-c", ...args], { cwd: world.path("../index") });
  zip(files.doubler, "doubler.py", "doubler-1.2.0.dist-info");
  zip(files.built, "built-1.0");
  const index = await serve(({ url }, response) => {
    const file = files[url.split("/")[2]];
    if (file) response.writeHead(200, { "content-type": "text/html" }).end(`<a href="/${file}">${file}</a>`);
    else response.end(Object.values(files).includes(url.slice(1)) ? readFileSync(world.path(`../index${url}`)) : "");
  });
  return {
    index,
    env: { PIP_INDEX_URL: `${index.origin}/simple`, PIP_EXTRA_INDEX_URL: "", PIP_CONFIG_FILE: "/dev/null" },
  };
}

test("a set of wheels is approved, installed once, and shared, however it is declared", async () => {
  const world = python(USES_IT, { dependencies: { doubler: ">=1" } });
  const command = ["python3", "{{ skill.dir }}/main.py"];
  world.write({
    "skills/b/skill.yaml": { command },
    "skills/b/main.py": USES_IT,
    "skills/b/requirements.txt": "\uFEFF# Needed\r\ndoubler>=1  # for doubling\r\n",
    "skills/c/skill.yaml": { command },
    "skills/c/main.py": `# /// script\n# dependencies = [\n#   "doubler>=1",\n# ]\n# ///\n${USES_IT}`,
  });
  const { index, env } = await indexFor(world);
  for (const name of ["a", "b", "c"])
    expect((await world.json(["run", name], { env })).error.code).toBe("approval_required");
  expect(index.requests).toEqual([]);
  for (const name of ["a", "b", "c"])
    expect(await world.json(["run", name, "--yes"], { env })).toMatchObject({ output: 42 });
  expect(index.requests.filter(({ url }) => url.endsWith(".whl"))).toHaveLength(1);
});

test("a source package is never built", async () => {
  const world = python("print(1)", { dependencies: ["built"] });
  const { error } = await world.json(["run", "a", "--yes"], await indexFor(world));
  expect(error).toMatchObject({ code: "requirement_missing", hint: expect.stringContaining("Only wheels") });
  expect(existsSync(world.path("../mark"))).toBe(false);
});

test.for(["--index-url http://127.0.0.1:1/", "-e .", "x @ file:///x.whl", "./x.whl", "-r other.txt"])(
  "`requirements.txt` cannot choose a source: %s",
  async (line) => {
    const world = python("print(1)").write({ "skills/a/requirements.txt": `${line}\n` });
    expect((await world.error("a", {}, { yes: true })).code).toBe("invalid_manifest");
  },
);
