import { chmodSync, renameSync, rmSync, symlinkSync } from "node:fs";
import { expect, test } from "vitest";
import { World } from "../support/world.js";
import { Repository } from "./repository.js";

const numbered = (name, count = 30) => Array.from({ length: count }, (_, at) => `${name} ${at}\n`).join("");
const LOOKALIKES = ["-- a/x", "++ b/x", "@@ -1 +1 @@", "diff --git a/x b/x", "\\ No newline at end of file", "- ", "-"];
const NAMES = ["a b.txt", "tab\there", 'q"uote', "back\\slash", "é 日本.txt", "new\nline", "a/b", "b/x b/y", "x a/x"];

function everyKindOfChange() {
  const repo = new Repository({
    ...Object.fromEntries(NAMES.map((name) => [name, `${name}\n`])),
    "moved.txt": numbered("moved"),
    "edited.txt": numbered("edited"),
    "source.txt": numbered("source"),
    "gone.txt": "bye\n",
    "crlf.txt": "one\r\n\r\ntwo\r\n",
    "blank.txt": "\n\nold\n\n\n",
    "unended.txt": "last",
    "headers.txt": `${LOOKALIKES.join("\n")}\n`,
    "mode only.sh": "true\n",
    "image é.bin": Buffer.from([0, 1, 2]),
    "to-link": "one\ntwo\n",
    "same-link": "one\ntarget",
    "binary-link": Buffer.from([0, 9]),
  });
  renameSync(repo.path("moved.txt"), repo.path("mövéd here.txt"));
  for (const name of ["edited.txt", "gone.txt", "to-link", "same-link", "binary-link"]) rmSync(repo.path(name));
  for (const name of ["to-link", "same-link", "binary-link"]) symlinkSync("target", repo.path(name));
  chmodSync(repo.path("mode only.sh"), 0o755);
  repo.write({
    ...Object.fromEntries(NAMES.map((name) => [name, `${name}\nmore\n`])),
    "dir/renamed.txt": `${numbered("edited")}more\n`,
    "copy.txt": `${numbered("source")}more\n`,
    "crlf.txt": "one\r\n\r\nthree\r\n",
    "blank.txt": "\n\nnew\n\n\n",
    "unended.txt": "last\nagain",
    "headers.txt": `${LOOKALIKES.toReversed().join("\n")}\n\x1b[31mred\x1b[m\n`,
    "image é.bin": Buffer.from([0, 3, 4]),
    "empty file": "",
  });
  repo.commit("Change everything\n\n- a list\n+ in the message\n--- and a rule");
  return repo;
}

test("counts equal git's for every kind of change, however the diff is printed", async () => {
  const repo = everyKindOfChange();
  const commands = [
    "diff HEAD~",
    "diff HEAD~ --color=always --ws-error-highlight=all --color-moved",
    "diff HEAD~ --no-prefix",
    "diff HEAD~ --src-prefix=old/ --dst-prefix=newer/",
    "diff HEAD~ -R",
    "diff HEAD~ --no-renames",
    "diff HEAD~ --find-copies-harder",
    "-c diff.mnemonicPrefix=true diff HEAD~",
    "-c core.quotePath=false diff HEAD~",
    "-c diff.suppressBlankEmpty=true diff HEAD~",
  ];
  for (const args of commands.map((command) => command.split(" "))) {
    await repo.expectCounts(repo.git(...args), repo.numstat(...args));
  }
  const expected = repo.numstat("diff", "HEAD~");
  const others = [
    "diff HEAD~ -U0",
    "diff HEAD~ --binary",
    "show",
    "show --stat -p --color",
    "format-patch -1 --stdout",
  ];
  for (const command of others) await repo.expectCounts(repo.git(...command.split(" ")), expected);
  await repo.expectCounts(repo.git("log", "-p"), repo.numstat("log", "--format="));

  const diff = repo.git("diff", "HEAD~");
  await repo.expectCounts(`\ufeff${diff.replaceAll("\n", "\r\n")}`, expected);
  await repo.expectCounts(diff.replace(/^ $/gm, ""), expected);
  await repo.expectCounts(diff.trimEnd(), expected);
});

test("names the type of each change", async () => {
  const repo = everyKindOfChange();
  const { files } = await repo.analyze(repo.git("diff", "HEAD~", "--find-copies-harder"));
  expect(Object.fromEntries(files.map((file) => [file.path, file.change_type]))).toMatchObject({
    "copy.txt": "added",
    "empty file": "added",
    "gone.txt": "deleted",
    "dir/renamed.txt": "modified",
    "mode only.sh": "modified",
    "to-link": "modified",
  });
});

test("counts equal git's over seeded random histories", async () => {
  let seed = 20240229;
  const below = (limit) => {
    seed = (seed * 48271) % 2147483647;
    return seed % limit;
  };
  const pick = (items) => items[below(items.length)];
  const line = () => pick([...LOOKALIKES, "", " ", "\r", "é\r", "\0", ...numbered("word", 90).split("\n")]);
  const names = [...NAMES, "one", "two", "src/three.js"];
  const contents = new Map();
  const repo = new Repository();
  for (let round = 0; round < 60; round++) {
    for (let edits = 1 + below(5); edits > 0; edits--) {
      const name = pick(names);
      const lines = [...(contents.get(below(4) ? name : pick(names)) ?? [])];
      for (let at = below(5); at > 0; at--) {
        lines.splice(below(lines.length + 1), below(3), ...Array.from({ length: below(8) }, line));
      }
      rmSync(repo.path(name), { force: true });
      contents.set(name, lines);
      repo.write({ [name]: lines.join("\n") + pick(["", "\n"]) });
      const fate = below(10);
      if (fate === 0) chmodSync(repo.path(name), 0o755);
      if (fate >= 7) rmSync(repo.path(name));
      if (fate === 9) symlinkSync("word 1", repo.path(name));
    }
    repo.commit();
    const args = ["diff", `HEAD~${1 + below(Math.min(round + 1, 4))}`, pick(["-M", "-C", "--no-renames"])];
    const style = [pick(["-U0", "-U1", "-U3"]), pick(["--color", "--no-prefix", "--binary", "-p"])];
    await repo.expectCounts(repo.git(...args, ...style), repo.numstat(...args));
  }
});

test("counts submodules, and files outside a repository", async () => {
  const repo = new Repository({ "../x/one a": "1\n", "../x/two b": "2\n3\n" });
  repo.git("update-index", "--add", "--cacheinfo", `160000,${"1".repeat(40)},lib`);
  for (const format of ["--submodule=short", "--submodule=log"]) {
    await repo.expectCounts(repo.git("diff", "--cached", format), repo.numstat("diff", "--cached"));
  }
  const outside = ["diff", "--no-index", "../x/one a", "../x/two b"];
  await repo.expectCounts(repo.git(...outside), repo.numstat(...outside));
});

test("reads plain `diff -ruN`", async () => {
  const diff_output = [
    "diff -ruN old/a.txt new/a.txt",
    "--- old/a.txt\t2024-01-01 10:00:00.000000000 +0000",
    "+++ new/a.txt\t2024-01-02 10:00:00.000000000 +0000",
    "@@ -1,2 +1,2 @@\n same\n--- old\n+++ new",
    '--- "old/b c"\t1970-01-01 00:00:00.000000000 +0000',
    '+++ "new/b c"\t2024-01-02 10:00:00.000000000 +0000',
    "@@ -0,0 +1 @@\n+new",
    "Binary files old/d.png and new/d.png differ\n",
  ].join("\n");
  expect((await new World().output("git-diff-analyzer", { diff_output })).files).toEqual([
    { path: "new/a.txt", change_type: "modified", added_lines: 1, deleted_lines: 1 },
    { path: "new/b c", change_type: "added", added_lines: 1, deleted_lines: 0 },
    { path: "new/d.png", change_type: "modified", added_lines: 0, deleted_lines: 0, binary: true },
  ]);
});

test("an empty diff and an empty commit give zeros", async () => {
  const repo = new Repository();
  for (const diff of ["", "\ufeff \r\n", repo.git("show")]) await repo.expectCounts(diff, []);
});

test("refuses what it cannot count", async () => {
  const repo = new Repository({ "a.txt": numbered("a"), "b.txt": "  one\n  two\n" });
  const typeOf = async (diff_output) => (await repo.error("git-diff-analyzer", { diff_output })).details.type;
  repo.write({ "a.txt": numbered("b"), "b.txt": "  one\n  three\n" }).commit();
  const diff = repo.git("show");

  for (const text of ["hello", "--- a\n+++ b\n", repo.git("show", "--stat"), repo.git("log")]) {
    expect(await typeOf(text)).toBe("not_a_diff");
  }
  for (const mode of ["plain", "color", "porcelain"]) {
    for (const name of ["a.txt", "b.txt"]) {
      expect(await typeOf(repo.git("show", `--word-diff=${mode}`, name))).toBe("malformed_diff");
    }
  }
  for (const end of ["--- a/a.txt", "+++ b/a.txt", "@@", "-a 9", "+b 29"]) {
    expect(await typeOf(diff.slice(0, diff.indexOf(end)))).toBe("truncated_diff");
  }
  expect(await typeOf(diff.replace("+b 9\n", "+b 9\n+extra\n"))).toBe("malformed_diff");

  repo.git("checkout", "-q", "-b", "side", "HEAD~");
  repo.write({ "b.txt": "other\n" }).commit();
  repo.git("merge", "main");
  expect(await typeOf(repo.git("diff"))).toBe("combined_diff");
  repo.commit();
  expect(await typeOf(repo.git("show"))).toBe("combined_diff");
  await repo.expectCounts(repo.git("show", "--first-parent"), repo.numstat("diff", "HEAD~"));
});

test("warns when only the last context lines are missing", async () => {
  const repo = new Repository({ a: "old\n\n\n" }).write({ a: "new\n\n\n" });
  expect(await repo.analyze(repo.git("diff").trim())).toMatchObject({
    summary: { modified_lines: 2 },
    warnings: [expect.stringContaining("is short")],
  });
});

test("reads a diff from standard input, with no approval", async () => {
  const repo = new Repository({ a: "1\n" }).write({ a: "2\n3\n" });
  const args = ["run", "git-diff-analyzer", "--diff_output", "-", "--repo_root", "/nowhere"];
  const { output } = await repo.json(args, { stdin: repo.git("diff") });
  expect(output.summary).toEqual({ total_files: 1, added_lines: 2, deleted_lines: 1, modified_lines: 3 });
});
