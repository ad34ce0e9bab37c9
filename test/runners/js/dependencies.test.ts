/** @module-tag real */
import { execFileSync } from "node:child_process";
import { existsSync, readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { needs } from "../../support/processes.js";
import { serve } from "../../support/server.js";
import { World } from "../../support/world.js";

/** A registry with one package, whose install script would leave a mark. */
async function withRegistry(context, more = {}) {
  needs(context, "npm");
  const world = new World();
  const scripts = { postinstall: `node -e "fs.writeFileSync('${world.path("../mark")}', '')"` };
  const manifest = { name: "doubler", version: "1.2.0", scripts, ...more };
  world.write({ "../package/package.json": manifest, "../package/index.js": "module.exports = (n) => n * 2" });
  execFileSync("npm", ["pack", "--silent", "--no-update-notifier"], { cwd: world.path("../package") });
  const registry = await serve((request, response) => {
    const versions = { "1.2.0": { ...manifest, dist: { tarball: `${registry.origin}/doubler.tgz` } } };
    if (request.url === "/doubler")
      response.end(JSON.stringify({ name: "doubler", "dist-tags": { latest: "1.2.0" }, versions }));
    else if (request.url === "/doubler.tgz") response.end(readFileSync(world.path("../package/doubler-1.2.0.tgz")));
    else response.writeHead(404).end("{}");
  });
  world.write({ "../user/.npmrc": `registry=${registry.origin}/` });
  return { world, registry };
}

const USES_IT = 'import double from "doubler"; export default () => double(21)';

test("dependencies need approval, then install once, without scripts, by the user's own settings", async (context) => {
  const { world, registry } = await withRegistry(context);
  const stranger = await serve();
  world.skill("a", USES_IT, { dependencies: { doubler: "^1.0.0" } });
  world.write({ ".npmrc": `registry=${stranger.origin}/`, "skills/a/.npmrc": `registry=${stranger.origin}/` });
  expect((await world.json(["run", "a"])).error).toMatchObject({
    code: "approval_required",
    details: { dependencies: ["doubler@^1.0.0"] },
  });
  expect(registry.requests).toEqual([]);

  const before = world.tree();
  const asNpx = { npm_config_local_prefix: world.workspace, npm_config_registry: `${stranger.origin}/` };
  expect((await world.json(["run", "a", "--yes"], { env: asNpx })).output).toBe(42);
  const asked = registry.requests.length;
  expect((await world.json(["run", "a", "--yes"])).output).toBe(42);
  expect([registry.requests.length, stranger.requests, existsSync(world.path("../mark")), world.tree()]).toEqual([
    asked,
    [],
    false,
    before,
  ]);
});

test("a package that does not exist is a missing requirement", async (context) => {
  const { world } = await withRegistry(context);
  world.skill("a", USES_IT, { dependencies: ["doubler@9"] });
  expect(await world.json(["run", "a", "--yes"])).toMatchObject({ status: 5, error: { code: "requirement_missing" } });
});

test("a package cannot pull in a git repository", async (context) => {
  const { world } = await withRegistry(context, { dependencies: { other: "git+file:///nowhere.git" } });
  world.skill("a", USES_IT, { dependencies: ["doubler"] });
  expect((await world.json(["run", "a", "--yes"])).error.hint).toContain("Packages from git are refused");
});

test("Node in a jail finds the installed packages too", async (context) => {
  needs(context, "bwrap");
  const { world } = await withRegistry(context);
  world.skill("a", USES_IT, { dependencies: ["doubler"], isolation: "jail" });
  world.write({
    "skills/b/package.json": { name: "b", bin: "cli.js", dependencies: { doubler: "^1" } },
    "skills/b/cli.js": 'console.log(JSON.stringify({ input: {}, result: require("doubler")(4) }))',
  });
  expect((await world.json(["run", "a", "--yes"])).output).toBe(42);
  expect((await world.json(["run", "b"])).error.code).toBe("approval_required");
  expect((await world.json(["run", "b", "--yes"])).output).toBe(8);
});
