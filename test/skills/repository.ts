import { execFileSync } from "node:child_process";
import { expect } from "vitest";
import { World } from "../support/world.js";

/** A workspace that is a git repository, with one commit. */
export class Repository extends World {
  constructor(files = {}) {
    super(files);
    this.git("init", "-q", "-b", "main");
    this.commit();
  }

  git(...args) {
    const identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"];
    const inherited = Object.entries(this.env()).filter(([name]) => !/^(?:GIT_|XDG_CONFIG_HOME)/.test(name));
    const env = { ...Object.fromEntries(inherited), GIT_CONFIG_NOSYSTEM: "1" };
    try {
      return execFileSync("git", [...identity, ...args], { cwd: this.workspace, env, encoding: "utf8", stdio: "pipe" });
    } catch (error) {
      // Both a difference outside a repository and a merge conflict end with 1.
      if (error.status !== 1) throw error;
      return error.stdout;
    }
  }

  commit(message = "Change") {
    this.git("add", "-A");
    this.git("commit", "-q", "--allow-empty", "-m", message);
  }

  /** Git's own counts, in the shape of the analyzer's `files`. */
  numstat(...args) {
    const fields = this.git(...args, "--numstat", "-z").split("\0");
    const files = [];
    while (fields.length > 1) {
      const [, added, deleted, path] = /^\n*(\S+)\t(\S+)\t(.*)$/s.exec(fields.shift());
      const names = path ? { path } : { old_path: fields.shift(), path: fields.shift() };
      const counts =
        added === "-"
          ? { added_lines: 0, deleted_lines: 0, binary: true }
          : { added_lines: +added, deleted_lines: +deleted };
      files.push({ ...names, ...counts });
    }
    return files;
  }

  analyze(diff_output, more = {}) {
    return this.output("git-diff-analyzer", { diff_output, ...more });
  }

  async expectCounts(diff, expected) {
    const { files, summary } = await this.analyze(diff);
    expect(files.map(({ change_type, ...counts }) => counts)).toEqual(expected);
    const sum = (key) => expected.reduce((total, file) => total + file[key], 0);
    expect(summary).toEqual({
      total_files: expected.length,
      added_lines: sum("added_lines"),
      deleted_lines: sum("deleted_lines"),
      modified_lines: sum("added_lines") + sum("deleted_lines"),
    });
  }
}
