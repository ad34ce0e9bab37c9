/** @module-tag real */
import { execFileSync, spawnSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { expect, test } from "vitest";
import { CHECKOUT, World } from "../support/world.js";

const readme = readFileSync(join(CHECKOUT, "README.md"), "utf8");

/** The packed files, beside only the packages that they declare. npm itself would need a registry. */
function installed(world) {
  const [packages, own] = [world.path("../node_modules"), world.path("../node_modules/skillcell")];
  // npm 10 runs `prepare` even with `--ignore-scripts`, which would build `dist/` anew under the other tests.
  const { scripts, ...manifest } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  world.write({ "../copy/package.json": manifest });
  for (const name of manifest.files) cpSync(join(CHECKOUT, name), world.path(`../copy/${name}`), { recursive: true });
  const [{ filename }] = JSON.parse(
    execFileSync("npm", ["pack", "--json", "--offline", "--pack-destination", world.root], {
      cwd: world.path("../copy"),
      env: world.env({ npm_config_update_notifier: "false" }),
    }),
  );
  for (const folder of [own, join(packages, ".bin"), join(packages, "@anthropic-ai")])
    mkdirSync(folder, { recursive: true });
  extract({ sync: true, strip: 1, cwd: own, file: join(world.root, filename) });
  const { dependencies, bin } = JSON.parse(readFileSync(join(own, "package.json"), "utf8"));
  for (const name of Object.keys(dependencies)) symlinkSync(join(CHECKOUT, "node_modules", name), join(packages, name));
  symlinkSync(join(own, bin.skillcell), join(packages, ".bin/skillcell"));
  return world.env({ PATH: `${join(packages, ".bin")}:${process.env.PATH}` });
}

test("the README's tour and program run from the packed package", { timeout: 180_000 }, () => {
  const world = new World();
  const options = { cwd: world.workspace, env: installed(world), encoding: "utf8" };
  const [, tour] = /^## A five-minute tour\n(.*?)^## /ms.exec(readme);
  const blocks = (language) =>
    Array.from(tour.matchAll(new RegExp(`\`\`\`${language}\\n(.*?)\`\`\``, "gs")), ([, code]) => code).join("");
  const script = blocks("sh").replace(/^(.*?) +# fails.*$/gm, "if $1; then exit 9; fi");
  const { status, stdout, stderr } = spawnSync("sh", ["-e", "-c", script], options);
  expect(status, stderr).toBe(0);
  for (const [, printed] of tour.matchAll(/# prints (.*)/g)) expect(stdout).toContain(printed);
  expect(execFileSync(process.execPath, ["--input-type=module", "-e", blocks("ts")], options)).toContain("total");
});
