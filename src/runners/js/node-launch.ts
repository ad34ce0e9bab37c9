import { existsSync } from "node:fs";
import { join } from "node:path";
import { sha256, writeAtomically } from "../../disk/files.js";
import type { BaseMounts } from "../../sandbox/jail/files/mount-plan.js";
import type { Installed } from "../../sandbox/jail/files/programs.js";
import { baseMountsOf } from "../jail-request.js";
import { companionsOf, needProgram } from "../process/launcher.js";
import type { Facilities, Subject } from "../runner.js";
import { type CachedBundle, projectPackages } from "./bundles.js";
import { withInlineMap } from "./stack.js";

/** All that a jail needs to run a bundle under the Node that runs Skillcell. */
interface NodeLaunch {
  /** Node and its options. */
  node: string[];
  /** Returns the path of the bundle's file, and writes the file if the cache lacks it. */
  file(): string;
  programs: Installed[];
  baseMounts: BaseMounts;
}

export function nodeLaunch(subject: Subject, bundle: CachedBundle, facilities: Facilities): NodeLaunch {
  const { home, workspace, contentCache } = facilities;
  const text = withInlineMap(bundle, subject.skill.path);
  const path = join(home, "cache", `${sha256(text)}.${bundle.format === "cjs" ? "cjs" : "mjs"}`);
  const project = Object.keys(bundle.borrowed).length > 0 ? projectPackages(subject, workspace) : undefined;
  const node = needProgram(process.execPath, subject, contentCache);
  return {
    node: [node.path, "--enable-source-maps", "--no-warnings"],
    file() {
      if (!existsSync(path)) writeAtomically(path, text);
      return path;
    },
    programs: [node, ...companionsOf(subject, contentCache)],
    baseMounts: baseMountsOf(
      subject,
      [path, bundle.installed, project].filter((each) => each !== undefined),
    ),
  };
}
