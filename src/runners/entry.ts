import { readFileSync } from "node:fs";
import { join } from "node:path";
import { didYouMean } from "../contract/nearest.js";
import { problemError } from "../contract/problem.js";
import type { Subject } from "./runner.js";

/** Checks that the entry file exists. The manifest's parser cannot, because it reads only the manifest's text. */
export function checkEntry({ skill, snapshot }: Pick<Subject, "skill" | "snapshot">, entry: string): void {
  const names = [...snapshot.files.keys()];
  if (names.some((name) => name.normalize("NFC") === entry.normalize("NFC"))) return;
  const path = join(skill.path, Object.keys(skill.sources)[0] ?? "");
  const line =
    readFileSync(path, "utf8")
      .split("\n")
      .findIndex((text) => /\bentry\b/.test(text) && text.includes(entry)) + 1;
  const hint = didYouMean(entry, names) ?? "`entry` is a path relative to the manifest.";
  throw problemError("invalid_manifest", [
    { path, line: line || 1, message: `The entry \`${entry}\` does not exist.`, hint },
  ]);
}
