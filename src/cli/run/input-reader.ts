import { isUtf8 } from "node:buffer";
import { createReadStream, fstatSync } from "node:fs";
import { addAbortSignal } from "node:stream";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import { parseExactJson } from "../../contract/exact-json.js";
import { MAX_INPUT_BYTES } from "../../contract/limits.js";
import { decodeText, reasonOf } from "../../disk/files.js";
import type { Host } from "../../runtime/index.js";
import { inputTooLarge } from "../../runtime/index.js";
import { typedPath } from "../command.js";
import { usageError } from "./flags.js";

/**
 * Reads the files that a command line names. Standard input is read only for `-`, so that a command never waits for it
 * unasked.
 */
export class InputReader {
  readonly #host: Host;
  readonly #signal: AbortSignal;
  #bytesLeft = MAX_INPUT_BYTES;
  #isStdinTaken = false;

  constructor(host: Host, signal: AbortSignal) {
    this.#host = host;
    this.#signal = signal;
  }

  /** Bytes that are not UTF-8 are refused, unless the field's `format` is `lossy-text`, as for a diff or a log. */
  async text(path: string, format?: string): Promise<string> {
    const bytes = await this.#read(path);
    if (/^(?:fffe|feff)/.test(bytes.toString("hex", 0, 2))) {
      throw new SkillcellError("invalid_input", `${nameOf(path)} is UTF-16, and not UTF-8.`, {
        hint: "Save it as UTF-8.",
      });
    }
    if (format !== "lossy-text" && !isUtf8(bytes)) throw notUtf8(path, bytes);
    return new TextDecoder().decode(bytes);
  }

  /** Any bytes, for a field with `contentEncoding: base64`. */
  async base64(path: string): Promise<string> {
    return (await this.#read(path)).toString("base64");
  }

  /** The value of `--input`. */
  async json(given: string): Promise<unknown> {
    const path = given === "-" ? given : given.startsWith("@") ? given.slice(1) : undefined;
    const bytes = path === undefined ? undefined : await this.#read(path);
    try {
      return parseExactJson(bytes ? decodeText(bytes) : given);
    } catch (error) {
      const reason = bytes?.length === 0 ? "it is empty" : systemCode(error) ? reasonOf(error) : messageOf(error);
      const hint = path === undefined ? `Put JSON in single quotes, or name a file: \`--input @file.json\`.` : "";
      throw new SkillcellError(
        "invalid_input",
        `${path === undefined ? "`--input`" : nameOf(path)} is not JSON: ${reason}.`,
        { hint },
      );
    }
  }

  async #read(path: string): Promise<Buffer> {
    if (path === "-" && this.#isStdinTaken)
      throw usageError("Only one value can come from standard input.", "Read the others with `--from field=file`.");
    this.#isStdinTaken ||= path === "-";
    const chunks: Buffer[] = [];
    try {
      const stream =
        path === "-" ? process.stdin : createReadStream(typedPath(path, this.#host), { highWaterMark: 1 << 20 });
      for await (const chunk of addAbortSignal(this.#signal, stream)) {
        this.#bytesLeft -= chunk.length;
        if (this.#bytesLeft < 0) throw inputTooLarge();
        chunks.push(chunk);
      }
    } catch (error) {
      this.#signal.throwIfAborted();
      if (error instanceof SkillcellError) throw error;
      throw new SkillcellError(
        systemCode(error) === "ENOENT" ? "not_found" : "usage",
        `Cannot read \`${path}\`: ${reasonOf(error)}.`,
      );
    }
    return Buffer.concat(chunks);
  }
}

function notUtf8(path: string, bytes: Buffer): SkillcellError {
  // Decoding and encoding again keeps every byte up to the first bad character, which becomes U+FFFD.
  const again = Buffer.from(bytes.toString());
  let offset = 0;
  while (offset < bytes.length && bytes[offset] === again[offset]) offset++;
  while (((again[offset] ?? 0) & 0xc0) === 0x80) offset--;
  const line = bytes.subarray(0, offset).reduce((count, byte) => count + Number(byte === 10), 1);
  const byte = bytes.toString("hex", offset, offset + 1).toUpperCase();
  return new SkillcellError(
    "invalid_input",
    `${nameOf(path)} is not UTF-8: it has the byte 0x${byte} at offset ${offset}, on line ${line}.`,
    {
      hint: "Convert it, as with `iconv -f latin1 -t utf-8`. A field with `format: lossy-text` takes it with such bytes replaced.",
      details: { offset, line },
    },
  );
}

function nameOf(path: string): string {
  return path === "-" ? "Standard input" : `\`${path}\``;
}

/** Whether a shell's `|` or `<` feeds standard input. A socket does not count, since agents leave one open and unused. */
export function isStdinRedirected(): boolean {
  const stats = fstatSync(0);
  return stats.isFIFO() || stats.isFile();
}
