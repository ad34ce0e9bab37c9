import type { ChangeSet } from "../changes/change-sets.js";
import { type OldSecret, oldSecrets, unifiedDiff } from "../changes/diff.js";
import { markSecrets } from "../changes/secret-content.js";
import type { Permission } from "../contract/permission.js";
import { HIDDEN, hideByPattern } from "../history/credential-patterns.js";
import { CredentialRedactor } from "../history/credentials.js";
import { variableHider } from "../history/fingerprints.js";
import { type RunTree, withNested } from "../history/queries.js";
import { learnSecretFiles } from "../history/secret-files.js";
import { valuesOfFile } from "../history/secret-values.js";
import { credentialsInSettings } from "../policy/credential-text.js";
import { emptyGrant } from "../policy/grant.js";
import type { Host } from "../runtime/index.js";

/* Builds a run's diff, without the values of the variables and secret files that the run had. */

/** The variables that a run may have seen. A record does not say which ones a bare `env` or a secret stood for. */
function variablesOf(run: RunTree): Set<string> {
  const names = withNested(run).flatMap(({ grant, environment }) =>
    (grant?.permissions ?? []).flatMap((written) => {
      if (written.startsWith("env:")) return written.slice("env:".length);
      return /^(?:env$|secret:)/.test(written) ? (environment?.variables ?? []) : [];
    }),
  );
  return new Set(names);
}

const WORD = /[\w-]+/g;

/** A short value is hidden only as a whole word. A plain one, such as `postgres`, stays within a new name such as `server-postgres`. */
function hiderOfValue(value: string, oldWords: Set<string>): (line: string) => string {
  const literal = value.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&");
  const pattern = new RegExp(value.length < 8 ? `(?<!\\w)${literal}(?!\\w)` : literal, "g");
  const hide = (text: string) => text.replace(pattern, HIDDEN);
  if (!/^[a-z]{1,12}$/.test(value)) return hide;
  return (line) => line.replace(WORD, (word) => (word === value || oldWords.has(word) ? hide(word) : word));
}

/** Hides the credentials that files already had. A skill cannot have chosen those, if the files are protected. */
function hiderOfCredentials(files: OldSecret[]): (line: string) => string {
  const found = files.flatMap(({ bytes, reason }) => {
    const text = bytes.toString();
    const values = credentialsInSettings(text);
    hideByPattern(text, (value) => values.push(value));
    return reason === "name" ? [...values, ...valuesOfFile(text).map(({ value }) => value)] : values;
  });
  const parts = found.flatMap((value) => value.split("\n")).map((part) => part.replace(/\\$/, "").trim());
  const oldWords = new Set(files.flatMap(({ bytes }) => bytes.toString().match(WORD) ?? []));
  const hiders = [...new Set(parts)]
    .filter((part) => /[\p{L}\d]/u.test(part))
    .sort((a, b) => b.length - a.length)
    .map((part) => hiderOfValue(part, oldWords));
  return (line) => hiders.reduce((text, hide) => hide(text), line);
}

/** The diff of some of a run's sets. A skill may copy a variable or a secret file into another file, so their values are hidden. */
export async function diffOf(host: Host, run: RunTree, sets: ChangeSet[]): Promise<string> {
  if (sets.length === 0) return "";
  const hideVariables = variableHider(host.database, variablesOf(run));
  const redactor = new CredentialRedactor();
  for (const { grant, workspace } of withNested(run)) {
    const permissions = (grant?.permissions ?? []).flatMap((written): Permission[] => {
      const [, kind, target] = /^(fs-read|fs-write|secret-files)(?::(.*))?$/s.exec(written) ?? [];
      return kind ? [{ kind: kind as Permission["kind"], target }] : [];
    });
    await learnSecretFiles({ ...emptyGrant(workspace), permissions }, true, () => redactor);
  }
  // The user may have made a secret link since the run.
  for (const { workspace, changes } of sets) markSecrets(workspace, changes);
  const old = oldSecrets(sets);
  for (const { bytes } of old) redactor.addFile(bytes);
  return unifiedDiff(sets, {
    ordinary: (line) => redactor.hideKnown(hideVariables(line)),
    decidedOn: hiderOfCredentials(old.filter(({ isDecidedOn }) => isDecidedOn)),
  });
}
