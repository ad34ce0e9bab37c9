import { type Document, isAlias, isMap, isNode, isScalar, isSeq, LineCounter, parseDocument, visit } from "yaml";
import { messageOf } from "./errors.js";
import type { Findings, Problem } from "./problem.js";

export type Path = readonly PropertyKey[];

type IsText = (path: string[], value: unknown) => boolean;

const SYNTAX_HINTS: Record<string, string> = {
  BLOCK_AS_IMPLICIT_KEY: "Put a value that holds `: ` in quotes.",
  TAB_AS_INDENT: "Indent with spaces.",
  DUPLICATE_KEY: "Keep one of the two.",
  MULTIPLE_DOCS: "Remove the second `---`.",
};

/** A parsed YAML or JSON text that knows the line of each value, so that errors can point at it. */
export class SourceDocument {
  readonly file: string;
  readonly findings: Findings;
  /** The data, or `undefined` if the text does not parse. An empty text gives an empty object. */
  readonly value: unknown;
  readonly #document: Document;
  readonly #lines = new LineCounter();

  /** A number or a boolean under a key that `isText` accepts is read as written: `1.10` stays `1.10`. */
  constructor(file: string, text: string, findings: Findings, isText: IsText = () => false) {
    this.file = file;
    this.findings = findings;
    const options = { lineCounter: this.#lines, prettyErrors: false, merge: true, logLevel: "error" } as const;
    this.#document = parseDocument(text, { ...options, uniqueKeys: false, resolveKnownTags: false });
    const [problem] = this.#document.errors;
    if (problem)
      this.#syntaxError(
        problem.pos[0],
        problem.message,
        SYNTAX_HINTS[problem.code] ?? this.#quotingHint(text, problem.pos[0]),
      );
    else this.value = this.#read(isText);
  }

  #quotingHint(text: string, offset: number): string | undefined {
    const { line } = this.#lines.linePos(offset);
    const { lineStarts } = this.#lines;
    return text.slice(lineStarts[line - 1], lineStarts[line]).includes("{{") && !this.file.endsWith(".json")
      ? "Put the whole of a value that holds `{{` in quotes, with the other kind of quotes inside it."
      : undefined;
  }

  #syntaxError(offset: number, message: string, hint = "Check the indentation, quotes and brackets here."): void {
    const format = this.file.endsWith(".json") ? "JSON" : "YAML";
    const { line } = this.#lines.linePos(offset);
    this.findings.errors.push({ path: this.file, line, message: `This is not valid ${format}: ${message}.`, hint });
  }

  #read(isText: IsText): unknown {
    try {
      this.#tidy(this.#document.contents, [], isText);
      visit(this.#document, {
        Alias: (_key, alias, parents) => {
          if (parents.includes(alias.resolve(this.#document) as never))
            throw new Error(`\`*${alias.source}\` holds itself`);
        },
      });
      return this.findings.errors.length > 0 ? undefined : (this.#document.toJS() ?? {});
    } catch (error) {
      this.#syntaxError(0, messageOf(error));
      return undefined;
    }
  }

  /**
   * Applies `isText`, and reports tags and repeated keys. The parser's own check for repeats takes minutes on a large
   * mapping.
   */
  #tidy(node: unknown, path: string[], isText: IsText): void {
    if (isScalar(node) && node.value !== null && typeof node.value !== "string" && isText(path, node.value))
      node.value = node.source;
    // YAML drops a tag and keeps the rest, so `when: ! input.quiet` would mean its opposite. A `SKILL.md` loads
    // leniently.
    if (isNode(node) && node.tag?.startsWith("!") && !/\.md$/i.test(this.file)) {
      const hint = "Put a value that starts with `!` in quotes. In a condition, write `not`.";
      this.#syntaxError(node.range?.[0] ?? 0, `\`${node.tag}\` is read as a tag`, hint);
    }
    if (isSeq(node)) for (const item of node.items) this.#tidy(item, [...path, "*"], isText);
    if (!isMap(node)) return;
    const seen = new Set<string>();
    for (const { key, value } of node.items) {
      const name = String(isScalar(key) ? key.source : key);
      const offset = (isNode(key) && key.range?.[0]) || 0;
      if (isMap(key))
        this.#syntaxError(offset, "`{{` starts a mapping", "Put a value that starts with `{{` in quotes.");
      else if (seen.has(name)) this.#syntaxError(offset, `\`${name}\` is given twice`, SYNTAX_HINTS.DUPLICATE_KEY);
      seen.add(name);
      this.#tidy(value, [...path, name], isText);
    }
  }

  /** The line of the value at `path`, or of the nearest thing above it that exists. */
  lineOf(path: Path): number {
    let node: unknown = this.#document.contents;
    let offset = (isNode(node) && node.range?.[0]) || 0;
    for (const key of path) {
      if (isAlias(node)) node = node.resolve(this.#document);
      const pair = isMap(node) ? node.items.find((item) => String(item.key) === String(key)) : undefined;
      const marker = isSeq(node) ? node.items[Number(key)] : pair?.key;
      if (!isNode(marker)) break;
      offset = marker.range?.[0] ?? offset;
      node = pair ? pair.value : marker;
    }
    return this.#lines.linePos(offset).line;
  }

  error(path: Path, message: string, hint?: string): void {
    this.findings.errors.push(this.#problem(path, message, hint));
  }

  warn(path: Path, message: string, hint?: string): void {
    this.findings.warnings.push(this.#problem(path, message, hint));
  }

  #problem(path: Path, message: string, hint?: string): Problem {
    return { path: this.file, line: this.lineOf(path), message, ...(hint && { hint }) };
  }
}
