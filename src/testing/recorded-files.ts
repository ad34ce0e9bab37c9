import { basename, isAbsolute, join, relative, resolve } from "node:path";
import type { Lookup } from "../contract/wasm.js";
import { isInside, toPosix } from "../disk/paths.js";
import type { JournalExchange } from "../history/journal.js";

/** Rebuilds the files that a recorded run saw from its journal. A file that the run only listed is empty. */
export class RecordedFiles {
  readonly files = new Map<string, Buffer>();
  /** Absolute paths that the run used, and their names in a test's workspace. */
  readonly moved = new Map<string, string>();
  readonly #workspace: string;
  readonly #written = new Set<string>();
  /** Where each path through a link led. A test's workspace has no links, so it gets a copy. */
  readonly #links = new Map<string, string>();

  constructor(workspace: string, exchanges: JournalExchange[]) {
    this.#workspace = workspace;
    for (const exchange of exchanges) if (exchange.operation.startsWith("fs.") && !exchange.error) this.#add(exchange);
    for (const [link, real] of this.#links) {
      const content = this.files.get(real);
      if (content) this.files.set(link, content);
    }
  }

  #nameOf(path: string): string {
    const absolute = resolve(this.#workspace, path);
    const isWithin = isInside(this.#workspace, absolute);
    const name = toPosix(isWithin ? relative(this.#workspace, absolute) : join("outside", basename(absolute))) || ".";
    if (!isWithin || isAbsolute(path)) this.moved.set(path, name);
    return name;
  }

  #mention(path: string, isFolder: boolean): void {
    const name = this.#nameOf(path) + (isFolder ? "/" : "");
    if (name !== "./" && !this.files.has(name) && !this.#written.has(name)) this.files.set(name, Buffer.alloc(0));
  }

  #addLookup(path: string, { path: real, stat }: Lookup): void {
    if (!stat) return;
    for (const each of [path, real]) this.#mention(each, stat.type === "directory");
    if (!this.#written.has(this.#nameOf(real))) this.#links.set(this.#nameOf(path), this.#nameOf(real));
  }

  #add({ operation, args, value }: JournalExchange): void {
    const path = String(args.path ?? args.cwd ?? ".");
    const name = this.#nameOf(path);
    if (/^fs\.(?:writeFile|symlink|link|duplicate)$/.test(operation)) this.#written.add(name);
    else if (operation === "fs.remove") this.#mention(path, false);
    else if (value === undefined || this.#written.has(name)) return;
    else if (operation === "fs.readFile")
      this.files.set(
        name,
        typeof value === "string" && args.encoding === "base64"
          ? Buffer.from(value, "base64")
          : Buffer.from(value as string),
      );
    else if (operation === "fs.readChunk") {
      const known = this.files.get(name) ?? Buffer.alloc(0);
      if (known.length === args.offset) this.files.set(name, Buffer.concat([known, value as Uint8Array]));
    } else if (operation === "fs.stat") this.#mention(path, (value as { type: string }).type === "directory");
    else if (operation === "fs.lookup") this.#addLookup(path, value as Lookup);
    else if (operation === "fs.glob") for (const found of value as string[]) this.#mention(join(path, found), false);
    else if (operation === "fs.readdir") {
      this.#mention(path, true);
      for (const item of value as { name: string; type: string }[])
        this.#mention(join(path, item.name), item.type === "directory");
    }
  }
}
