import { execFileSync } from "node:child_process";
import { cpSync, mkdirSync, readFileSync, symlinkSync } from "node:fs";
import { join } from "node:path";
import { extract } from "tar";
import { CHECKOUT } from "./world.js";

/**
 * Unpacks the packed files beside only the packages that they declare, since npm itself would need a registry. Returns the
 * folder that has the command.
 */
export function installPacked(world) {
  const [packages, own] = [world.path("../node_modules"), world.path("../node_modules/skillcell")];
  // npm 10 runs `prepare` even with `--ignore-scripts`, which would build `dist/` anew under the other tests.
  const { scripts, ...manifest } = JSON.parse(readFileSync(join(CHECKOUT, "package.json"), "utf8"));
  world.write({ "../copy/package.json": manifest });
  for (const name of manifest.files) cpSync(join(CHECKOUT, name), world.path(`../copy/${name}`), { recursive: true });
  const [{ filename }] = JSON.parse(
    execFileSync("npm", ["pack", "--json", "--offline", "--pack-destination", world.root], {
      cwd: world.path("../copy"),
      env: world.env({ PATH: process.env.PATH, npm_config_update_notifier: "false" }),
    }),
  );
  for (const folder of [own, join(packages, ".bin"), join(packages, "@anthropic-ai")])
    mkdirSync(folder, { recursive: true });
  extract({ sync: true, strip: 1, cwd: own, file: join(world.root, filename) });
  const { dependencies, bin } = JSON.parse(readFileSync(join(own, "package.json"), "utf8"));
  for (const name of Object.keys(dependencies)) symlinkSync(join(CHECKOUT, "node_modules", name), join(packages, name));
  symlinkSync(join(own, bin.skillcell), join(packages, ".bin/skillcell"));
  return join(packages, ".bin");
}
