import { lstatSync } from "node:fs";
import { homedir } from "node:os";
import { basename, dirname, isAbsolute, join, resolve } from "node:path";
import { isInside, realPath, statOf } from "../../disk/paths.js";
import { itemsIn } from "../reading.js";

/*
 * Tells which skill a path belongs to. It looks at the disk around that path and keeps no index, so a skill is covered
 * however it arrived, and the cost does not grow with the number of skills.
 */

/** A path that leads into a skill. */
export interface Mention {
  /** The real path of the skill's folder. */
  skill: string;
  /** That folder as the path spells it, which may be through a link. */
  spelled: string;
  /** `data` is a document, an image or the like. `root` is a folder of skills, of which this is one. */
  kind: "code" | "data" | "folder" | "root";
}

const SKILL_FILES = ["SKILL.md", "skill.md", "skill.yaml"];
const PARTS = "skills?|plugins|extensions|installed-plugins";
/** The end of a path that is a folder of some agent's skills or plugins, in any project or home directory. */
export const ROOT = `(?:\\.(?:claude|codex|gemini|cursor|copilot)/(?:${PARTS})|(?:\\.[\\w-]+|\\.config/[\\w-]+|etc/codex|share/skillcell)/skills?)`;
const IN_ROOT = new RegExp(`^.*?/${ROOT}(?=/|$)`, "is");
const PROJECT_ROOTS = [".agents", ".claude", ".codex", ".gemini", ".cursor", ".github", ".opencode"];
const DATA =
  /\.(?:mdx?|txt|rst|csv|tsv|jsonl?|xml|xsd|html?|css|svg|png|jpe?g|gif|webp|ico|pdf|[ot]tf|woff2?|docx|xlsx|pptx|mp[34]|wav)$/i;
/** These look like data, but tools run what they name. */
const RUNS = /^(?:package\.json|deno\.json|(?:requirements|CMakeLists).*\.txt|pom\.xml)$/i;
/** Collections group their skills in folders, to this depth. */
const MAX_DEPTH = 3;

export const isData = (path: string): boolean => DATA.test(path) && !RUNS.test(basename(path));

function foldersUp(path: string): string[] {
  return dirname(path) === path ? [] : [path, ...foldersUp(dirname(path))];
}

/** Where a path leads. Most words are no path at all, and this spares them the errors that `realPath` would catch. */
export function followed(path: string): string {
  if (statOf(path, lstatSync)) return realPath(path);
  return dirname(path) === path ? path : join(followed(dirname(path)), basename(path));
}

export function filesBelow(folder: string): string[] {
  return itemsIn(folder).flatMap((item) => {
    if (!item.isDirectory()) return join(folder, item.name);
    return /^(?:\.git|node_modules|\.?venv)$/.test(item.name) ? [] : filesBelow(join(folder, item.name));
  });
}

export class SkillFolders {
  readonly #agentFolders: string[];
  readonly #cwd: string;
  readonly #project: () => string;
  readonly #isSkill = new Map<string, boolean>();
  #installed: string[] | undefined;

  /** `agentFolders` hold the agents' settings. `project` gives the folder that the agent was started in. */
  constructor(agentFolders: string[], cwd: string, project: () => string) {
    this.#agentFolders = agentFolders;
    this.#cwd = cwd;
    this.#project = project;
  }

  /** The folders that a path such as `.claude/skills/pdf` may start from, when its start is not known. */
  bases(): string[] {
    return [...new Set([...foldersUp(this.#cwd), ...foldersUp(this.#project()), homedir(), "/"])];
  }

  /** The skills that a path leads into, or that lie in it. The path is absolute, and need not exist. */
  at(path: string): Mention[] {
    const named = resolve(path);
    const real = followed(path);
    const linked = real === named ? [] : this.#inRoot(real);
    const found = [...this.#inRoot(named), ...linked];
    return found.length > 0 ? found : this.#elsewhere(real, named);
  }

  /** Every skill of the user and of the project, as its agent spells it. */
  installed(): string[] {
    this.#installed ??= [
      ...this.bases().flatMap((base) => PROJECT_ROOTS.map((name) => join(base, name))),
      ...[...this.#agentFolders, join(homedir(), ".config/agents")],
    ].flatMap((folder) => this.#skillsIn(join(folder, "skills")));
    return this.#installed;
  }

  #holdsSkillFile(folder: string): boolean {
    const known = this.#isSkill.get(folder) ?? SKILL_FILES.some((name) => statOf(`${folder}/${name}`));
    this.#isSkill.set(folder, known);
    return known;
  }

  #skillsIn(folder: string, depth = 1): string[] {
    return itemsIn(folder).flatMap((item) => {
      const path = join(folder, item.name);
      if (item.isFile() || item.name === "node_modules" || item.name === ".git") return [];
      if (this.#holdsSkillFile(path)) return [path];
      return depth < MAX_DEPTH ? this.#skillsIn(path, depth + 1) : [];
    });
  }

  #rootOf(path: string): string | undefined {
    // A variable such as `CLAUDE_CONFIG_DIR` may have given the agent's folder any name.
    const own = this.#agentFolders.find((folder) => isInside(folder, path));
    const part = own && new RegExp(`^/(?:${PARTS})(?=/|$)`).exec(path.slice(own.length))?.[0];
    return part ? own + part : IN_ROOT.exec(path)?.[0];
  }

  #mention(spelled: string, path: string): Mention {
    const isFolder = statOf(path)?.isDirectory();
    const hasCode = () => filesBelow(path).some((file) => !isData(file) && !/^LICEN[CS]E/.test(basename(file)));
    const kind = isFolder ? (hasCode() ? "folder" : "data") : isData(path) ? "data" : "code";
    return { skill: realPath(spelled), spelled, kind };
  }

  #inRoot(path: string): Mention[] {
    const root = this.#rootOf(path);
    if (root === undefined) return [];
    const below = foldersUp(path).filter((folder) => folder.length > root.length);
    const folder = below.findLast((each) => this.#holdsSkillFile(each));
    if (folder !== undefined) return [this.#mention(folder, path)];
    const skills = /\/skills?(?:\/|$)/.test(path.slice(dirname(root).length)) ? this.#skillsIn(path) : [];
    return skills.flatMap((each): Mention[] => {
      const mention = this.#mention(each, each);
      return mention.kind === "data" ? [] : [{ ...mention, kind: "root" }];
    });
  }

  /** A skill that is kept outside the roots: one that a root links to, or one of a plugin that is loaded from its own folder. */
  #elsewhere(real: string, named: string): Mention[] {
    for (const folder of foldersUp(real).filter((each) => this.#holdsSkillFile(each))) {
      const project = realPath(this.#project());
      // Someone who starts an agent in a skill's own repository is working on that skill, and its commands are their own.
      if (isInside(folder, project)) continue;
      const isPlugins = foldersUp(folder).some(
        (each) => !isInside(each, project) && statOf(join(each, ".claude-plugin")),
      );
      if (!isPlugins && !this.installed().some((each) => realPath(each) === folder)) continue;
      const spelled = foldersUp(named).find((each) => realPath(each) === folder) ?? folder;
      return [{ ...this.#mention(folder, real), spelled }];
    }
    return [];
  }
}

/** Joins without normalizing, because `link/..` is the parent of where the link leads. */
export const pathFrom = (cwd: string, path: string): string => (isAbsolute(path) ? path : `${cwd}/${path}`);
