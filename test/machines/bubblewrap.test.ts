/** @module-tag real */
import { execFile, spawnSync } from "node:child_process";
import { chmodSync } from "node:fs";
import { delimiter } from "node:path";
import { expect, test } from "vitest";
import { findOnPath } from "../../src/disk/find-program.js";
import { ScriptWorld, useOldBubblewrap, withoutOverlays } from "../runners/exec/support.js";
import { allNeed, shell } from "../support/jailed.js";
import { BIN } from "../support/world.js";

allNeed("bwrap");

const NO_OVERLAY = "--overlay-src|--overlay|--tmp-overlay";

/** A real `bwrap-<version>` on the `PATH` is used. Otherwise a wrapper rejects the options that the version lacks. */
function withVersion(world, version, lacks) {
  const real = findOnPath(`bwrap-${version}`);
  const wrapper = `[ "$1" != --version ] || { echo bubblewrap ${version}; exit; }
    words=("$@")
    [ "$1" != --args ] || { mapfile -d '' options <&3; words=("\${options[@]}" "\${@:3}"); }
    for word in "\${words[@]}"; do case $word in ${lacks}) echo "bwrap: Unknown option $word" >&2; exit 1;; esac; done
    exec ${findOnPath("bwrap")} "\${words[@]}"`;
  world.write({ "../old/bwrap": `#!/bin/bash\n${real ? `exec ${real} "$@"` : wrapper}\n` });
  chmodSync(world.path("../old/bwrap"), 0o755);
  return { env: { PATH: world.path("../old") + delimiter + process.env.PATH } };
}

test.for([
  ["0.6", `--size|--disable-userns|${NO_OVERLAY}`, ["size of /tmp", "user namespaces"]],
  ["0.8", NO_OVERLAY, []],
  ["0.9", NO_OVERLAY, []],
])("bubblewrap %s runs programs and cells, and `doctor` says what it lacks", async ([version, lacks, missing]) => {
  const world = shell("echo hi >out.txt", { permissions: ["fs-write:out.txt"] });
  const options = withVersion(world, version, lacks);
  expect(await world.json(["run", "a", "--yes"], options)).toMatchObject({ ok: true });
  expect(world.read("out.txt")).toBe("hi\n");
  const findings = (await world.json(["doctor"], options)).findings.filter(({ area }) => area === "sandbox");
  expect(findings.slice(0, 2)).toMatchObject([
    { subject: "cell", message: expect.stringContaining("second wall") },
    { state: "ok", message: expect.stringContaining(`bubblewrap ${version}`) },
  ]);
  const lacking = findings.filter(({ fix }) => fix?.includes("needs bubblewrap 0."));
  expect(lacking.map(({ subject }) => subject)).toEqual(missing);
});

test("with an old bubblewrap, a program's writes are staged, and it has the user's id and no capability", async (context) => {
  const world = new ScriptWorld(undefined, {
    "a,b:c/doc.md": "first",
    "skills/a/skill.yaml": {
      command: ["sh", "-c", "{{ input.line }}"],
      protocol: "text",
      permissions: ["fs-write:a,b:c"],
      limits: { timeout: "2s" },
    },
  });
  useOldBubblewrap(context, world);
  const run = (line, options) => world.run("a", { line: `cd a,*; ${line}` }, { yes: true, ...options });
  const { output } = await run("id -u; grep CapPrm /proc/self/status");
  expect(output).toMatch(new RegExp(`^${process.getuid()}\\nCapPrm:\\s0+\\n?$`));
  const late = await run("echo half > doc.md; sleep 31.5");
  expect([late.error.code, world.read("a,b:c/doc.md")]).toEqual(["timeout", "first"]);
  expect(spawnSync("pgrep", ["-fx", "sleep 31.5"]).status).toBe(1);
  const onLog = () => world.write({ "a,b:c/doc.md": "mine" });
  const raced = await run("echo theirs > doc.md; echo now >&2; sleep 0.5", { onLog });
  expect([raced.error.code, world.read("a,b:c/doc.md")]).toEqual(["conflict", "mine"]);
});

test("`doctor` says so where no overlay can be mounted", async (context) => {
  const world = new ScriptWorld();
  withoutOverlays(context, world);
  expect((await world.json(["doctor"])).findings).toContainEqual(
    expect.objectContaining({ subject: "staged writes", state: "warning" }),
  );
});

test("with no `--size`, a program still cannot fill /tmp beyond its memory limit", async () => {
  const world = shell("head -c 100000000 /dev/zero >/tmp/big; sleep 20", { limits: { memory: "32MB" } });
  const { error } = await world.json(["run", "a", "--yes"], withVersion(world, "0.6", `--size|${NO_OVERLAY}`));
  expect(error).toMatchObject({ code: "resource_exhausted", message: expect.stringContaining("memory") });
});

test("inside another sandbox, after a self-test passed outside it, a cell runs and a program says why it cannot", async () => {
  const world = shell("echo 1").skill("cell", "return 2");
  const inside = (skill) => {
    const sandbox = ["--unshare-user", "--disable-userns", "--dev-bind", "/", "/"];
    const args = [...sandbox, process.execPath, BIN, "run", skill, "--yes", "--json"];
    const options = { cwd: world.workspace, env: world.env(), timeout: 25_000 };
    return new Promise((resolve) =>
      execFile("bwrap", args, options, (_, stdout) => resolve(JSON.parse(stdout || "{}"))),
    );
  };
  const outside = () => world.json(["run", "a", "--yes"]);
  expect(await outside()).toMatchObject({ ok: true });
  expect(await inside("cell")).toMatchObject({ output: 2 });
  expect(await outside()).toMatchObject({ ok: true });
  expect((await inside("a")).error).toMatchObject({
    code: "sandbox_unavailable",
    message: expect.stringContaining("bwrap: "),
    hint: expect.stringContaining("inside another sandbox"),
  });
});
