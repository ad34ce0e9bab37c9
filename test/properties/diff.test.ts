import { readdirSync, rmSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { Repository } from "../skills/repository.js";
import { joined, runs } from "./support.js";

const LINES = [
  "a",
  "b",
  "",
  "-- a/x",
  "++ b/x",
  "@@ -1 +1 @@",
  "diff --git a/x b/x",
  "\\ No newline at end of file",
  "c\r",
  "\t",
  "汉",
  "rename from x",
  "- ",
  "\u001b[31m",
];
const NAMES = ["x", "a b", 'q"uote', "é", "dir/b/x", "tab\t", "b/ x", "-", "back\\slash", "a -> b"];
const tree = fc.dictionary(
  fc.constantFrom(...NAMES),
  fc.oneof({ weight: 9, arbitrary: joined(LINES, "\n", 12) }, fc.constant("\0binary")),
  { maxKeys: 5 },
);
const flags = fc.subarray(["--no-prefix", "--color=always", "-U0", "--binary", "--no-renames"]);

test("the diff analyzer counts as git does, between any two trees", async () => {
  const repository = new Repository();
  await fc.assert(
    fc.asyncProperty(tree, tree, flags, async (before, after, options) => {
      for (const files of [before, after]) {
        for (const name of readdirSync(repository.workspace))
          if (name !== ".git") rmSync(repository.path(name), { recursive: true });
        repository.write(files).commit();
      }
      const counted = repository.numstat("diff", "HEAD~", ...options.filter((flag) => flag === "--no-renames"));
      const { files } = await repository.analyze(repository.git("diff", "HEAD~", ...options));
      // The diff of a mere rename does not say whether the file is binary.
      const counts = (list) => list.map(({ change_type, binary, ...rest }) => rest);
      expect(counts(files)).toEqual(counts(counted));
    }),
    runs(40),
  );
});
