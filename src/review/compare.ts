import { hunks, MAX_TEXT_BYTES } from "../changes/hunks.js";
import { formatSize } from "../contract/units.js";
import { SIGNATURE_FILE } from "../packages/snapshot.js";
import type { FileMap } from "../packages/store/files.js";
import { ROLES, type ShippedChange } from "./changes.js";
import { isBinary, type Role, roleOf, textOf } from "./content.js";
import { visible } from "./finding.js";

type File = FileMap extends Map<string, infer Value> ? Value : never;

/** Any file that can be started is code, whatever its name. */
function roleAfter(path: string, { bytes, isExecutable }: File): Role {
  const role = roleOf(path, bytes);
  return role === "other" && isExecutable ? "code" : role;
}

function compareFile(
  path: string,
  old: File | undefined,
  now: File | undefined,
): { change: ShippedChange; diff: string[] } {
  const [file, last] = [visible(path), (now ?? old) as File];
  const type = !old ? "added" : now ? "changed" : "removed";
  const head = [`--- ${old ? `a/${file}` : "/dev/null"}`, `+++ ${now ? `b/${file}` : "/dev/null"}`];
  const change: ShippedChange = { file, type, role: roleAfter(path, last) };
  const noted = (note: string) => ({ change: { ...change, note }, diff: [...head, `(${note})`] });
  if (old && now?.bytes.equals(old.bytes)) return noted(now.isExecutable ? "now executable" : "no longer executable");
  const isText = ({ bytes }: File) =>
    bytes.length <= MAX_TEXT_BYTES && (!isBinary(bytes) || roleOf(path, bytes) === "instructions");
  if (!isText(last))
    return noted(`${isBinary(last.bytes) ? "binary" : "too large to compare"}, ${formatSize(last.bytes.length)}`);
  const lines = hunks(old && isText(old) ? textOf(old.bytes) : "", now ? textOf(now.bytes) : "");
  if (lines.length === 0) return noted(type === "changed" ? "only its line ends or encoding" : "empty");
  const count = (sign: string) => lines.filter((line) => line.startsWith(sign)).length;
  return {
    change: { ...change, lines: { added: count("+"), removed: count("-") } },
    diff: [...head, ...lines.map((line) => line.split("\t").map(visible).join("\t"))],
  };
}

/** The files that differ, code first, and a unified diff that is for reading: its hidden characters are spelled out. */
export function compareVersions(before: FileMap, after: FileMap): { files: ShippedChange[]; diff: string } {
  const differs = (path: string) => {
    const [old, now] = [before.get(path), after.get(path)];
    return path !== SIGNATURE_FILE && !(old && now?.bytes.equals(old.bytes) && old.isExecutable === now.isExecutable);
  };
  const compared = [...new Set([...before.keys(), ...after.keys()])]
    .filter(differs)
    .sort()
    .map((path) => compareFile(path, before.get(path), after.get(path)))
    .sort((a, b) => ROLES.indexOf(a.change.role) - ROLES.indexOf(b.change.role));
  return { files: compared.map(({ change }) => change), diff: compared.flatMap(({ diff }) => diff).join("\n") };
}
