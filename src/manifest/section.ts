import { posix } from "node:path";
import type { Path, SourceDocument } from "../contract/document.js";
import type { ActionKeys } from "./shape.js";

/** The keys at the top of a manifest or in one of its actions, with methods that report a problem at a key's line. */
export class Section {
  readonly keys: ActionKeys;
  readonly #document: SourceDocument;
  readonly #path: Path;

  constructor(document: SourceDocument, path: Path, keys: ActionKeys) {
    this.keys = keys;
    this.#document = document;
    this.#path = path;
  }

  error(path: Path, message: string, hint: string): void {
    this.#document.error([...this.#path, ...path], message, hint);
  }

  warn(path: Path, message: string, hint: string): void {
    this.#document.warn([...this.#path, ...path], message, hint);
  }

  lineOf(path: Path): number {
    return this.#document.lineOf([...this.#path, ...path]);
  }

  /** A path that a key gives, which must stay within the skill's folder. */
  ownFile(key: string, written: string): string {
    const file = posix.normalize(written.replaceAll("\\", "/"));
    if (/^(?:\/|\.\.\/|[A-Za-z]:)/.test(file))
      this.error([key], `\`${written}\` is outside the skill's folder.`, "Give a path relative to the manifest.");
    return file;
  }

  /** Returns whichever of these keys is present, and reports an error if several are. */
  oneOf<Key extends keyof ActionKeys>(...keys: Key[]): Key | undefined {
    const [first, second] = keys.filter((key) => this.keys[key] !== undefined && this.keys[key] !== null);
    if (second) this.error([second], `\`${first}\` and \`${second}\` cannot both be given.`, "Keep one of the two.");
    return first;
  }
}
