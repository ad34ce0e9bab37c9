import { dirname, join, posix, relative, resolve } from "node:path";
import ignore, { type Ignore } from "ignore";
import picomatch from "picomatch";
import type { FolderItem } from "../../changes/stage.js";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import { limitExceeded } from "../../contract/limits.js";
import { withinTime } from "../../contract/time-bound.js";
import { MB } from "../../contract/units.js";
import { explained } from "../../disk/file-errors.js";
import { isInside, toPosix } from "../../disk/paths.js";
import { ifReadable, type ReadablePath, readable } from "../../policy/file-access.js";
import type { EffectScope } from "../operation.js";
import { RequestQueue } from "../request-queue.js";
import { StagedFiles } from "./staged-files.js";

const BATCH = 100;
const YIELD_EVERY_MS = 4;

/**
 * The time that each step may take without charge. Ordinary patterns need far less, so a large tree alone never spends
 * the budget.
 */
const FREE_MS = 50;
const BUDGET_MS = 1000;

/**
 * Globs and ignore rules compile to untrusted regular expressions, so the slow matches of one call share a time budget.
 */
class MatchBudget {
  #leftMs = BUDGET_MS;

  spend<Value>(pattern: string, step: () => Value): Value {
    const started = performance.now();
    let reason = "it takes too long to match";
    try {
      const done = withinTime(FREE_MS + this.#leftMs, step);
      if (done) return done.value;
    } catch (error) {
      reason = messageOf(error);
    } finally {
      this.#leftMs -= Math.min(this.#leftMs, Math.max(0, performance.now() - started - FREE_MS));
    }
    throw new SkillcellError("invalid_input", `Cannot search for \`${pattern.slice(0, 200)}\`: ${reason}.`, {
      hint: "Use a simpler pattern.",
    });
  }
}

interface Rules {
  folder: string;
  rules: Ignore;
}

/** The nearest ignore file with a matching rule decides, as in git. */
function isIgnored(stack: Rules[], path: string, isFolder: boolean): boolean {
  for (const { folder, rules } of stack.toReversed()) {
    const { ignored, unignored } = rules.test(toPosix(relative(folder, path)) + (isFolder ? "/" : ""));
    if (ignored || unignored) return ignored;
  }
  return false;
}

function splitPattern(pattern: string): { base: string; rest: string } {
  const { base, glob, isGlob, negated } = picomatch.scan(pattern, { unescape: true });
  if (negated) return { base: "", rest: pattern };
  return isGlob
    ? { base, rest: glob }
    : { base: posix.dirname(pattern).replaceAll("\\", ""), rest: posix.basename(pattern) };
}

/** Lists the matching files. The walk does not enter links to folders, and skips paths that the grant cannot read. */
export async function glob(
  scope: EffectScope,
  options: { pattern: string; cwd: string; gitignore: boolean },
): Promise<string[]> {
  const { grant } = scope;
  const files = scope.use(StagedFiles);
  const budget = scope.use(MatchBudget);
  const { base, rest } = budget.spend(options.pattern, () => splitPattern(options.pattern));
  const isMatch = budget.spend(options.pattern, () => picomatch(rest, { dot: true, windows: false }));
  const maxDepth = /\*\*|^!|[+*!]\(/.test(rest) ? Number.POSITIVE_INFINITY : rest.split("/").length;
  const cwd = resolve(grant.cwd, options.cwd);
  const root = readable(grant, resolve(cwd, base), files.follow);
  if (root === files.follow(cwd)) explained("read", options.cwd, () => files.list(root));

  function rulesIn(folder: string): Rules[] {
    return [".git/info/exclude", ".gitignore"].flatMap((name) => {
      const path =
        options.gitignore &&
        files.typeAt(join(folder, name)) === "file" &&
        ifReadable(grant, files.follow(join(folder, name)));
      const text = path && new TextDecoder().decode(explained("read", path, () => files.read(path, 0, MB)));
      return text
        ? [
            {
              folder,
              rules: budget.spend(name, () => ignore({ ignorecase: false, allowRelativePaths: true }).add(text)),
            },
          ]
        : [];
    });
  }

  function rulesAbove(folder: string): Rules[] {
    const parent = dirname(folder);
    const isTop = parent === folder || !isInside(grant.workspace, parent) || files.typeAt(join(folder, ".git"));
    return isTop ? [] : [...rulesAbove(parent), ...rulesIn(parent)];
  }

  function itemsOf(folder: ReadablePath): FolderItem[] {
    try {
      return files.list(folder).filter(({ name }) => name !== ".git");
    } catch (error) {
      if (systemCode(error) === undefined) throw error;
      return [];
    }
  }

  const found: string[] = [];
  let bytes = 0;
  let yieldAt = performance.now() + YIELD_EVERY_MS;
  async function pause(): Promise<void> {
    await scope.use(RequestQueue).pause();
    yieldAt = performance.now() + YIELD_EVERY_MS;
  }

  const pending = [{ folder: root, prefix: "", depth: 1, above: rulesAbove(root) }];
  for (let next = pending.pop(); next; next = pending.pop()) {
    const { folder, prefix, depth, above } = next;
    const stack = [...above, ...rulesIn(folder)];
    const isWanted = ({ name, type }: FolderItem) =>
      (type === "directory" ? depth < maxDepth : isMatch(prefix + name)) &&
      !isIgnored(stack, join(folder, name), type === "directory");
    const items = itemsOf(folder);
    for (let at = 0; at < items.length; at += BATCH) {
      for (const { name, type } of budget.spend(options.pattern, () => items.slice(at, at + BATCH).filter(isWanted))) {
        const path = ifReadable(grant, type === "link" ? files.follow(join(folder, name)) : join(folder, name));
        if (path && type === "directory")
          pending.push({ folder: path, prefix: `${prefix}${name}/`, depth: depth + 1, above: stack });
        else if (path && (type === "file" || files.typeAt(path) === "file")) {
          found.push(posix.join(base, prefix + name));
          bytes += base.length + prefix.length + name.length;
        }
      }
      if (bytes > scope.limits.memory) throw limitExceeded("memory", scope.limits);
      if (performance.now() >= yieldAt) await pause();
    }
    if (performance.now() >= yieldAt) await pause();
  }
  return found.sort();
}
