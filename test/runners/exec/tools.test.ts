/** @module-tag real */
import { execFileSync } from "node:child_process";
import { chmodSync, mkdirSync, symlinkSync } from "node:fs";
import { dirname } from "node:path";
import { expect, test } from "vitest";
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
