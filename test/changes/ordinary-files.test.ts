/** @module-tag real */
import { execSync } from "node:child_process";
import { closeSync, openSync, writeSync } from "node:fs";
import { expect, test } from "vitest";
import { pathFromBytes, pathToBytes } from "../../src/disk/any-name.js";
import { needsOverlay, ScriptWorld, withoutOverlays } from "../runners/exec/support.js";
import { needs } from "../support/processes.js";
import { BIN, CHECKOUT } from "../support/world.js";

/** Sets `$e` to the Latin-1 byte for `é`. */
const LATIN = String.raw`e=$(printf '\351');`;
const bare = (world, line) => execSync(LATIN + line, { cwd: world.workspace, env: world.env(), encoding: "latin1" });
const listing = (world) => bare(world, "find . | LC_ALL=C sort; grep -r '' . | LC_ALL=C sort");

test.for(["636166e9", "c3a9ffc3", "f09f9280e9", "edb280", "efbfbd80"])(
  "the name with the bytes %s survives JSON",
  (hex) => {
    const name = JSON.parse(JSON.stringify(pathFromBytes(Buffer.from(hex, "hex"))));
    expect(pathToBytes(name).toString("hex")).toBe(hex);
  },
);

test("names that are not UTF-8 land as they do with no jail, and are undone", async (context) => {
  needsOverlay(context);
  const [world, plain] = [new ScriptWorld(), new ScriptWorld()];
  for (const each of [world, plain])
    bare(
      each,
      String.raw`for d in kept$e anew$e 'a\tb'; do mkdir $d; echo 1 > $d/a$e; echo 2 > $d/b; done; echo 3 > gone$e`,
    );
  const before = listing(world);
  const line = String.raw`echo 4 >> kept$e/a$e; echo 5 > 'a\tb/c'; rm -r anew$e gone$e; mkdir anew$e new$e; echo 6 > new$e/c$e; ln -s kept$e/a$e link`;
  bare(plain, line);
  expect(await world.sh(LATIN + line)).toEqual({ status: 0, stdout: "", stderr: "" });
  expect(listing(world)).toBe(listing(plain));
  expect(bare(world, "cat link")).toBe("1\n4\n");
  expect((await world.cli(["runs", "diff", "last"])).stdout).toContain(" 1\n+4\n");
  expect((await world.cli(["runs", "undo", "last"])).status).toBe(0);
  expect(listing(world)).toBe(before);
});

test.for([needsOverlay, withoutOverlays])(
  "a folder whose name is not UTF-8 hides no secret and no hook (%#)",
  async (choose, context) => {
    const world = new ScriptWorld();
    choose(context, world);
    bare(world, "mkdir caf$e; echo planted > caf$e/.env");
    const { stdout, stderr } = await world.sh(
      `${LATIN} cat caf$e/.env; mkdir new$e; touch caf$e/.mcp.json new$e/.mcp.json`,
    );
    expect(stdout).toBe("");
    expect(stderr).toContain("[confirmation_required]");
    expect(bare(world, "find . -name .mcp.json")).toBe("");
  },
);

test("a cell reads, rewrites and removes a file whose name is not UTF-8", async () => {
  const code = `const path = "in/" + (await context.fs.readdir("in"))[0].name;
    await context.fs.writeFile(path, (await context.fs.readFile(path, "utf8")) + (await context.fs.stat(path)).size);
    return null`;
  const world = new ScriptWorld().skill("a", code, { permissions: ["fs-write"] });
  bare(world, "mkdir in; echo 1 > in/caf$e");
  expect((await world.run("a", {}, { yes: true })).error).toBeUndefined();
  expect(bare(world, "ls in; cat in/*")).toBe("caf\xe9\n1\n2");
  world.skill("b", 'await context.fs.remove("in"); return null', { permissions: ["fs-write"] });
  await world.cli(["run", "b", "-y"]);
  expect(bare(world, "ls")).not.toMatch(/^in$/m);
  await world.cli(["runs", "undo", "last"]);
  expect(bare(world, "ls in; cat in/*")).toBe("caf\xe9\n1\n2");
});

test("a file that another program has open for writing is not replaced under it", async (context) => {
  needsOverlay(context);
  const world = new ScriptWorld(undefined, { "app.log": "a\n", read: "a\n" });
  const [writer, reader] = [openSync(world.path("app.log"), "a"), openSync(world.path("read"), "r")];
  const { error } = await world.exec("echo b >> app.log; echo b >> read");
  expect(error).toMatchObject({ code: "conflict", details: { paths: ["app.log"] } });
  writeSync(writer, "c\n");
  closeSync(writer);
  expect((await world.exec("echo b >> app.log; echo b >> read")).ok).toBe(true);
  closeSync(reader);
  expect([world.read("app.log"), world.read("read")]).toEqual(["a\nc\nb\n", "a\nb\n"]);
});

test("undo works in a read-only folder, for a user whom its mode binds", async (context) => {
  needsOverlay(context);
  needs(context, "setpriv");
  const world = new ScriptWorld(undefined, { "closed/a": "1\n" });
  bare(world, "chmod 555 closed");
  const before = listing(world);
  await world.sh("chmod u+w closed; echo 2 > closed/a; echo 3 > closed/b; chmod u-w closed");
  expect(world.read("closed/b")).toBe("3\n");
  const asUser = process.getuid() === 0 ? "setpriv --bounding-set=-dac_override" : "";
  bare(world, `${asUser} "${process.execPath}" "${BIN}" runs undo last`);
  expect(listing(world)).toBe(before);
  expect(bare(world, "stat -c %a closed; chmod 755 closed")).toBe("555\n");
});

test("a file of the user's second group keeps that group, and a jail says why it cannot write it", async (context) => {
  needsOverlay(context);
  needs(context, "setpriv");
  if (process.getuid() !== 0) context.skip("needs root");
  const world = new ScriptWorld(undefined, { shared: "1" });
  world.skill("a", 'await context.fs.writeFile("shared", "2"); return null', { permissions: ["fs-write"] });
  // The cache shares its files with other tests, by hard links.
  bare(world, `rm -r "${world.home}/cache"`);
  // Another user may not be able to read the checkout or this Node, so the test copies what the command needs.
  const packages = ["deno", "@deno", "esbuild", "@esbuild", "libsql", "@libsql", "@neon-rs", "detect-libc"];
  const parts = ["dist", "package.json", ...packages.map((name) => `node_modules/${name}`)];
  const copy = world.path("../copy");
  bare(
    world,
    `mkdir "${copy}"; cd "${CHECKOUT}"; cp -a --parents ${parts.join(" ")} "${copy}"; cp "${process.execPath}" "${copy}/node"`,
  );
  bare(world, `chown -R 4242:4242 "${world.root}"; chgrp 4243 shared`);
  const command = `XDG_CACHE_HOME="${world.root}/cache" setpriv --reuid=4242 --regid=4242 --groups=4243 "${copy}/node" "${copy}/dist/skillcell.cjs"`;
  bare(world, `${command} run a -y`);
  expect(bare(world, "stat -c %g shared; cat shared")).toBe("4243\n2");
  expect(bare(world, `${command} exec s -y -c 'echo 3 >> shared' 2>&1; true`)).toMatch(
    /another user or group.*writes: direct/,
  );
  bare(world, `${command} exec s -y -c 'sed -i s/2/4/ shared'`);
  expect(bare(world, "stat -c %g shared; cat shared")).toBe("4243\n4");
});
