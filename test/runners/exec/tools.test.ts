/** @module-tag real */
import { execFileSync } from "node:child_process";
import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, mkdirSync, readFileSync, rmSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { withoutCredentials } from "../../../src/sandbox/jail/files/git-views.js";
import { allNeed, shell } from "../../support/jailed.js";
import { needs } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { ScriptWorld } from "./support.js";

allNeed("bwrap", "bash", "python3");

const onPath = (...folders) => ({ PATH: [...folders, process.env.PATH].join(":") });

function programs(world, files) {
  world.write(files);
  for (const name of Object.keys(files)) chmodSync(world.path(name), 0o755);
}

function link(world, name, target) {
  mkdirSync(dirname(world.path(name)), { recursive: true });
  symlinkSync(target, world.path(name));
}

const python = (program, code, env) => execFileSync(program, ["-c", code], { env, encoding: "utf8" }).trim();

test.for(["../user/envs/work", ".venv", ".env"])("the active virtual environment works, at %s", async (name) => {
  const world = new ScriptWorld();
  const folder = world.path(name);
  execFileSync("python3", ["-m", "venv", "--without-pip", folder]);
  world.write({
    [`${python(`${folder}/bin/python`, "import site; print(site.getsitepackages()[0])")}/mine.py`]: "print('mine')",
  });
  const env = { ...onPath(`${folder}/bin`), VIRTUAL_ENV: folder };
  expect(await world.sh("python -m mine; echo $VIRTUAL_ENV", { env })).toEqual({
    status: 0,
    stdout: `mine\n${folder}\n`,
    stderr: "",
  });
});

test("packages in the user's own site folder are found", async () => {
  const world = new ScriptWorld();
  world.write({
    [`${python("python3", "import site; print(site.getusersitepackages())", world.env())}/mine.py`]: "print('mine')",
  });
  expect((await world.sh("python3 -m mine")).stdout).toBe("mine\n");
});

test("a version manager's shims, a linked tool and its install work, and the credentials beside them stay out", async () => {
  const world = new ScriptWorld({
    "peek.sh": 'cat "$(dirname "$PWD")"/user/{.cargo/credentials.toml,.cargo/token,bin/.env,.local/share/notes}',
  });
  const { user } = world;
  programs(world, {
    "../user/.pyenv/shims/managed": `#!/bin/sh\nexec ${user}/.pyenv/versions/$PYENV_VERSION/bin/managed\n`,
    "../user/.pyenv/versions/3/bin/managed": "#!/bin/sh\necho managed\n",
    "../user/.local/share/pipx/tool/bin/tool": `#!/bin/sh\ncat ${user}/.local/share/pipx/tool/lib/data\n`,
    "../user/.cargo/bin/built": "#!/bin/sh\necho built\n",
    "../user/bin/own": "#!/bin/sh\necho own\n",
  });
  link(world, "../user/.local/bin/tool", `${user}/.local/share/pipx/tool/bin/tool`);
  world.write({ "../user/.local/share/pipx/tool/lib/data": "linked\n" });
  for (const name of [".cargo/credentials.toml", ".cargo/token", "bin/.env", ".local/share/notes"])
    world.write({ [`../user/${name}`]: "planted" });
  const env = {
    ...onPath(...[".pyenv/shims", ".local/bin", ".cargo/bin", "bin", ""].map((name) => `${user}/${name}`)),
    PYENV_VERSION: "3",
  };
  expect((await world.sh("managed; tool; built; own; bash $SKILL_DIR/scripts/peek.sh", { env })).stdout).toBe(
    "managed\nlinked\nbuilt\nown\n",
  );
});

test("a link in a folder of the project's on the PATH opens nothing, and no program is planted there", async () => {
  const world = new ScriptWorld();
  programs(world, { "../user/private/bin/run": "planted" });
  link(world, "bin/run", world.path("../user/private/bin/run"));
  link(world, "bin/python", world.path("../user/private/bin/run"));
  link(world, "tools", world.path("../user/private"));
  const { stdout, status } = await world.sh("cat bin/* tools/bin/*; echo > bin/bwrap", {
    env: onPath(world.path("bin"), world.path("tools")),
  });
  expect([stdout, status === 0, world.tree("bin").bwrap]).toEqual(["", false, undefined]);
});

test("the time zone and the locale are the user's", async () => {
  const env = { TZ: "Asia/Tokyo", LC_ALL: "C", TERM: "vt100" };
  expect((await new ScriptWorld().sh("date +%z; echo $LC_ALL $TERM", { env })).stdout).toBe("+0900\nC vt100\n");
  expect((await shell("date +%z").json(["run", "a"], { env })).output).toBe("+0900\n");
});

test("Chromium opens a page on a granted loopback origin", async (context) => {
  needs(context, "chromium");
  const { origin } = await serve((_request, response) =>
    response.setHeader("content-type", "text/html").end("<p>served</p>"),
  );
  const line = `chromium --headless --disable-gpu --disable-background-networking --disable-component-update --dump-dom ${origin}`;
  expect((await new ScriptWorld().sh(line, { flags: ["--allow", `network:${origin}`] })).stdout).toContain(
    "<p>served</p>",
  );
});

test("git's settings lose their credentials, however they are written", () => {
  const config = `[core]\r\n\tbare = false # token planted\r\n\tsshCommand = ssh -i planted
[remote "origin"] url = https://me:planted@example.com/r.git?token=planted
\tfetch = +refs/heads/*:refs/remotes/origin/*
[url "https://planted@example.com/"]\n\tinsteadOf = https://example.com/
[HTTP "https://example.com/"]\n\textraheader = AUTHORIZATION: \\\n[core] planted
[credential]\n\thelper = "!f() { echo password=planted; }; f"`;
  expect(withoutCredentials(config)).toBe(
    '[core]\n\tbare = false \n[remote "origin"]\n\turl = https://example.com/r.git\n\tfetch = +refs/heads/*:refs/remotes/origin/*\n',
  );
});

test("a conda environment's programs get their settings, and not the rest of its `etc`", async () => {
  const world = new ScriptWorld();
  const prefix = world.path("../user/conda");
  programs(world, { "../user/conda/bin/draw": `#!/bin/sh\ncat ${prefix}/etc/*/* 2>/dev/null\n` });
  world.write({
    "../user/conda/conda-meta/history": "",
    "../user/conda/etc/fonts/fonts.conf": "fonts",
    "../user/conda/etc/conda/tokens": "planted",
  });
  expect((await world.sh("draw", { env: onPath(`${prefix}/bin`) })).stdout).toBe("fonts");
});

test("a tool's folder that a variable has moved is shown, without the rest of that folder", async () => {
  const world = new ScriptWorld();
  world.write({
    "../user/rust/settings.toml": "1",
    "../user/rust/toolchains/stable": "2",
    "../user/rust/notes": "planted",
    "../user/base/lib/site": "3",
    "../user/base/share/notes": "planted",
    "../user/locales/de": "4",
  });
  const [RUSTUP_HOME, PYTHONUSERBASE, LOCPATH] = ["rust", "base", "locales"].map((name) => `${world.user}/${name}`);
  const line = "for top in $RUSTUP_HOME $PYTHONUSERBASE $LOCPATH; do find $top -type f | sort | xargs cat; done";
  expect((await world.sh(line, { env: { RUSTUP_HOME, PYTHONUSERBASE, LOCPATH } })).stdout).toBe("1234");
});

test("a global tool finds the dependencies that were installed beside it", async () => {
  const world = new ScriptWorld();
  const modules = "../user/.bun/install/global/node_modules";
  programs(world, { [`${modules}/tool/bin/tool.js`]: '#!/usr/bin/env node\nconsole.log(require("dep"))' });
  world.write({ [`${modules}/dep/index.js`]: 'module.exports = "beside"' });
  link(world, "../user/.bun/bin/tool", world.path(`${modules}/tool/bin/tool.js`));
  expect((await world.sh("tool", { env: onPath(`${world.user}/.bun/bin`) })).stdout).toBe("beside\n");
});

test.for([
  ["a Python install is shown", "python3.12/os.py", "started\n"],
  ["any other folder stays out", "notes", ""],
])("behind the link of a `.venv` that is not active, %s", async ([, file, stdout]) => {
  const world = new ScriptWorld();
  programs(world, { "../user/other/bin/python3.12": "#!/bin/sh\necho started\n" });
  world.write({ [`../user/other/lib/${file}`]: "", ".venv/pyvenv.cfg": "" });
  link(world, ".venv/bin/python", world.path("../user/other/bin/python3.12"));
  expect((await world.sh(".venv/bin/python")).stdout).toBe(stdout);
});

test("`uv run` starts the Python that the project's `.python-version` gives pyenv", async () => {
  const world = new ScriptWorld(undefined, { ".python-version": "3.98\n" });
  const real = python("python3", "import sys; print(sys.executable)", process.env);
  const wrapper = (name) => `#!/bin/sh\nCHOSEN=${name} exec ${real} "$@"\n`;
  programs(world, {
    "../user/.pyenv/shims/python3": wrapper("global"),
    "../user/.pyenv/versions/3.98.2/bin/python3": wrapper("older"),
    "../user/.pyenv/versions/3.98.10/bin/python3": wrapper("local"),
  });
  const line = `uv run --no-project python -c 'import os; print(os.environ.get("CHOSEN"))'`;
  const env = { ...onPath(`${world.user}/.pyenv/shims`), PYENV_VERSION: "" };
  expect((await world.sh(line, { env })).stdout).toBe("local\n");
});

test("`uvx` starts a tool that the user has installed", async () => {
  const world = new ScriptWorld();
  programs(world, { "../user/bin/lint": '#!/bin/sh\necho "lint $1"\n' });
  expect((await world.sh("uvx lint a.py", { env: onPath(`${world.user}/bin`) })).stdout).toBe("lint a.py\n");
});

test.for([
  { ".config/git/config": "[user]\nname = Me\n", ".config/git/ignore": "*.junk\n" },
  { ".gitconfig": "[user]\nname = Me\n[core]\nexcludesfile = ~/.ignored\n", ".ignored": "*.junk\n" },
])("git has the user's name and global ignore file: %o", async (files) => {
  const world = new ScriptWorld(undefined, { "a.junk": "" });
  for (const [name, text] of Object.entries(files)) world.write({ [`../user/${name}`]: text });
  execFileSync("git", ["init", "-q", world.path(".")]);
  const { stdout } = await world.sh("git config user.name; git check-ignore a.junk", { env: { XDG_CONFIG_HOME: "" } });
  expect(stdout).toBe("Me\na.junk\n");
});

test("npm and pip make no update check, which would be reported as a blocked connection", async () => {
  const line = "npm config get update-notifier; echo $PIP_DISABLE_PIP_VERSION_CHECK";
  expect(await new ScriptWorld().sh(line)).toEqual({ status: 0, stdout: "false\n1\n", stderr: "" });
});

test("a file in `/tmp` that only the project's script names is reported, and the flag in the report keeps it", async () => {
  const world = new ScriptWorld();
  const path = `/tmp/skillcell-${randomUUID()}.txt`;
  onTestFinished(() => rmSync(path, { force: true }));
  world.write({ "mine.py": `open("${path}", "w").write("kept")` });
  expect((await world.sh("python3 mine.py")).stderr).toContain(`--allow fs-write:${path}`);
  expect(existsSync(path)).toBe(false);
  expect((await world.sh("python3 mine.py", { flags: ["--allow", `fs-write:${path}`] })).stderr).toBe("");
  expect(readFileSync(path, "utf8")).toBe("kept");
});

test("Node 22 does not warn about the jail's proxy, and still prints a script's own warnings", async (context) => {
  needs(context, "node22");
  const node = execFileSync("node22", ["-p", "process.execPath"], { encoding: "utf8" }).trim();
  const line = `node --no-deprecation -e 'process.emitWarning("own")'`;
  const { stderr } = await new ScriptWorld().sh(line, { env: onPath(dirname(node)) });
  expect(stderr.match(/Warning: .*/g)).toEqual(["Warning: own"]);
});
