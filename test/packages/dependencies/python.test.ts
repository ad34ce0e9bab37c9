/** @module-tag real */
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { locked, succeeds } from "../../install/support.js";
import { allNeed } from "../../support/jailed.js";
import { World } from "../../support/world.js";
import { pythonIndex } from "./indexes.js";
import { FOLDER, inline, installed } from "./skills.js";

allNeed("bwrap", "python3", "pip3");

const prints = (...names) => `import ${names}\nprint(${names.map((name) => `${name}.VERSION`)})`;

/** A virtual environment with no pip, as uv makes them, that holds one package. */
function activate(world, name, version) {
  const venv = world.path("../user/venv");
  execFileSync("python3", ["-m", "venv", "--without-pip", venv]);
  const code = "import site; print(site.getsitepackages()[0])";
  const site = execFileSync(`${venv}/bin/python3`, ["-c", code], { encoding: "utf8" }).trim();
  world.write({
    [`${site}/${name}.py`]: `VERSION = "${version}, active"`,
    [`${site}/${name}-${version}.dist-info/METADATA`]: `Metadata-Version: 2.1\nName: ${name}\nVersion: ${version}\n`,
  });
  return { PATH: `${venv}/bin:${process.env.PATH}`, VIRTUAL_ENV: venv };
}

describe.for(["run", "exec"])("%s", (verb) => {
  test("`scripts/requirements.txt` is installed with its extra, outside the skill, and no import is", async () => {
    const index = await pythonIndex();
    await index.publish("marker", "1.0", { metadata: 'Provides-Extra: docx\nRequires-Dist: reader; extra == "docx"' });
    for (const name of ["reader", "tdc", "table", "src"]) await index.publish(name, "2.0");
    const files = {
      "scripts/requirements.txt": "marker[docx]\n",
      "scripts/a.py": prints("marker", "reader", "table"),
      "scripts/table.py": 'VERSION = "own"',
      "scripts/b.py": "import tdc, src.models",
    };
    const lines = ["python3 $/scripts/a.py", "python3 $/scripts/b.py"];
    const { world, output } = await installed(verb, files, lines, index.env);
    const before = world.tree(FOLDER);
    expect(await output(lines[0])).toBe("1.0 2.0 own");
    expect(await output(lines[1])).toContain("No module named 'tdc'");
    expect(index.requests.filter(({ url }) => /tdc|table|src/.test(url))).toEqual([]);
    expect(world.tree(FOLDER)).toEqual(before);
  });

  test("one lock file gives two homes the same version, with the hash of every platform's wheel", async () => {
    const index = await pythonIndex();
    await index.publish("outer", "1.0", { metadata: "Requires-Dist: inner" });
    const hashes = [
      await index.publish("inner", "1.0"),
      await index.publish("inner", "1.0", { tag: "py3-none-win32" }),
    ];
    const [files, lines] = [{ "a.py": inline(["outer"]) + prints("inner") }, ["uv run $/a.py"]];
    const first = await installed(verb, files, lines, index.env);
    expect(locked(first.world).a.dependencies["pypi: outer"].inner).toEqual({ version: "1.0", hashes: hashes.sort() });
    const lock = first.world.read("skillcell.lock");
    expect(lock).not.toContain(index.origin);
    await index.publish("inner", "1.1");
    const second = await installed(verb, files, lines, index.env, { lock });
    expect(await second.output(lines[0])).toBe("1.0");
    expect((await second.world.cli(["update", "-y"], second.options)).stdout).toContain("inner@1.1");
    expect(await second.output(lines[0])).toBe("1.1");
  });

  test("a package in the active environment is used, and one that it lacks is installed though it has no pip", async () => {
    const index = await pythonIndex();
    for (const version of ["1.0", "2.0"]) await index.publish("there", version);
    await index.publish("lacking", "3.0");
    const files = {
      "a.py": inline(["there>=1"]) + prints("there"),
      "b.py": inline(["there", "lacking"]) + prints("there", "lacking"),
    };
    const lines = ["python3 $/a.py", "python3 $/b.py"];
    const env = (world) => ({ ...index.env, ...activate(world, "there", "1.0") });
    const { output } = await installed(verb, files, lines, env);
    const asked = index.requests.length;
    expect(await output(lines[0])).toBe("1.0, active");
    expect(index.requests).toHaveLength(asked);
    expect(await output(lines[1])).toBe("1.0, active 3.0");
  });

  test("`requires-python` chooses an interpreter, or names the version that is missing", async () => {
    const needing = (range) => `${inline([], `# requires-python = "${range}"\n`)}print("usual")`;
    const files = { "a.py": needing(">=3.98"), "b.py": needing(">=3.200"), "c.py": needing(">=3") };
    const lines = ["python3 $/a.py", "uv run $/b.py", "python3 $/c.py"];
    const env = (world) => {
      const told = JSON.stringify({ version: "3.99.0", abi: "", userSite: null, sites: [], wheels: [] });
      const path = "../user/.pyenv/versions/3.99.0/bin/python3";
      world.write({ [path]: `#!/bin/sh\nif [ "$1" = -E ]; then echo '${told}'; else echo newer; fi\n` });
      chmodSync(world.path(path), 0o755);
      return { PYENV_ROOT: undefined, PATH: process.env.PATH.replace(/[^:]*\/shims:/g, "") };
    };
    const { output } = await installed(verb, files, lines, env);
    expect(await output(lines[0])).toBe("newer");
    expect(await output(lines[1])).toMatch(/needs Python `>=3\.200`/);
    expect(await output(lines[2])).toBe("usual");
  });

  test("a declaration that cannot be used stops no other script, and nothing is built", async () => {
    const [index, outside] = [await pythonIndex(), new World()];
    await index.publish("good", "1.0");
    await index.publishSource("built", `open("${outside.path("mark")}", "w")`);
    const files = {
      "scripts/requirements.txt": "built\ngood\nx @ git+https://example.invalid/x\n",
      "scripts/a.py": prints("good"),
      "scripts/b.py": prints("built"),
      "tests/requirements.txt": "-e ..",
      "tests/test_a.py": "",
      "broken.py": "# /// script\n# not toml\n# ///\n",
    };
    const lines = ["python3 $/scripts/a.py", "python3 $/broken.py", "python3 $/scripts/b.py"];
    const { output } = await installed(verb, files, lines, index.env);
    expect(await output(lines[0])).toBe("1.0");
    expect(await output(lines[2])).toMatch(/requirements\.txt:3.*not a registry package[\s\S]*`built` is left out/);
    expect(await output(lines[1])).toContain("metadata is not TOML");
    expect(existsSync(outside.path("mark"))).toBe(false);
  });
});

test("the lines of uv work with no network, and each script gets its own versions", async () => {
  const index = await pythonIndex();
  for (const version of ["1.0", "2.0"]) await index.publish("tool", version);
  const files = {
    "old.py": inline(["tool<2"]) + prints("tool"),
    "app/pyproject.toml": '[project]\nname = "app"\ndependencies = ["tool>=2"]\n[project.scripts]\nhello = "app:main"',
    "app/src/app.py": "import tool\ndef main(): print('hello', tool.VERSION)",
    "app/new.py": prints("tool"),
  };
  const { world, options } = await installed("exec", files, [], index.env);
  const line = (text) => world.cli(["exec", "a", "-c", text], { ...options, stdin: "" });
  const all = [
    'uv run --no-project --quiet "$SKILL_DIR/old.py"',
    'python3 "$SKILL_DIR/app/new.py"',
    `uv run --with 'tool>=2' python -c 'import tool; tool.main()'`,
    'uv run --project "$SKILL_DIR/app" hello',
    'uv --directory="$SKILL_DIR/app" run new.py',
    'cd "$SKILL_DIR/app"',
    "uv sync",
    "uv run tool",
    "uvx --from 'tool>=1.5,<3' tool",
  ];
  expect(await line(all.join(" && "))).toMatchObject({
    status: 0,
    stdout: "1.0\n2.0\ntool 2.0\nhello 2.0\n2.0\ntool 2.0\ntool 2.0\n",
  });
  await index.publish("other", "1.0");
  expect((await line("UV_OFFLINE=1 uv run --with other python -c 'import other'")).status).not.toBe(0);
  expect(index.requests.filter(({ url }) => url.includes("other"))).toEqual([]);
});

test("a lock file cannot change a wheel's bytes, leave a package out, or add one", async () => {
  const index = await pythonIndex();
  await index.publish("outer", "1.0", { metadata: "Requires-Dist: inner" });
  await index.publish("inner", "1.0");
  const extra = { version: "1.0", hashes: [await index.publish("extra", "1.0")] };
  const [files, line] = [{ "a.py": `${inline(["outer"])}import inner, extra` }, "python3 $/a.py"];
  const { world, output } = await installed("exec", files, [], index.env);
  const { a } = locked(world);
  const { outer, inner } = a.dependencies["pypi: outer"];
  const withPins = (pins) => {
    world.write({
      "skillcell.lock": { lockVersion: 1, skills: { a: { ...a, dependencies: { "pypi: outer": pins } } } },
    });
    return output(line);
  };
  expect(await withPins({ outer, inner: extra })).toMatch(/integrity[\s\S]*checksum|checksum[\s\S]*integrity/);
  expect(await withPins({ outer })).toContain("`inner` is needed");
  expect(await withPins({ outer, inner, extra })).toContain("No module named 'extra'");
});

test("a lock file without Python's pins opens, `install` adds them, and a failed `update` keeps them", async () => {
  const index = await pythonIndex();
  await index.publish("tool", "1.0");
  const { world, options } = await installed("exec", { "a.py": inline(["tool"]) }, [], index.env);
  const lock = world.read("skillcell.lock");
  const { dependencies, ...a } = locked(world).a;
  world.write({ "skillcell.lock": { lockVersion: 1, skills: { a } } });
  expect(await world.cli(["install", "--frozen"], options)).toMatchObject({
    status: 0,
    stderr: expect.stringContaining("no locked versions of `pypi: tool`"),
  });
  await succeeds(world, ["install"], options);
  await succeeds(world, ["update", "-y"], { env: { ...index.env, PIP_NO_INDEX: "1" } });
  expect(world.read("skillcell.lock")).toBe(lock);
});
