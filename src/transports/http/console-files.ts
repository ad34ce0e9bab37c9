import { readdirSync, readFileSync } from "node:fs";
import type { IncomingMessage } from "node:http";
import { extname, join } from "node:path";
import { gzipSync } from "node:zlib";
import { SkillcellError } from "../../contract/errors.js";
import { builtFile } from "../../disk/installation.js";

const ASSETS = "/console/assets/";
const PAGES = /^\/(?:|console(?:\/.*)?|skills\/[^/]+\/test\/?)$/;

const TYPES: Record<string, string> = {
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".css": "text/css; charset=utf-8",
  ".svg": "image/svg+xml",
  ".woff2": "font/woff2",
};

/**
 * The policy allows no Trusted Types policy, so no text can become markup or script, even through a bug in a library.
 */
const POLICY = [
  "default-src 'none'",
  ...["script", "style", "font", "connect"].map((kind) => `${kind}-src 'self'`),
  // A run's picture is fetched with the token, and shown from memory.
  "img-src 'self' blob:",
  ...["base-uri", "form-action", "frame-ancestors", "trusted-types"].map((directive) => `${directive} 'none'`),
  "require-trusted-types-for 'script'",
].join("; ");

interface BuiltFile {
  type: string;
  plain: Buffer;
  gzipped: Buffer;
}

/** Serves the console's built files. They hold no data, so they need no token. Each is read and compressed once. */
export class ConsoleFiles {
  readonly #loaded = new Map<string, BuiltFile>();

  /** Returns `undefined` if the request is not for the console. */
  responseTo({ method, headers }: IncomingMessage, path: string): Response | undefined {
    if ((method !== "GET" && method !== "HEAD") || !PAGES.test(path)) return undefined;
    const isAsset = path.startsWith(ASSETS);
    const { type, plain, gzipped } = isAsset ? this.#asset(path.slice(ASSETS.length)) : this.#load("index.html");
    const isGzipped = /\bgzip\b(?!;\s*q=0(?:\.0*)?(?:,|$))/.test(String(headers["accept-encoding"]));
    return new Response(new Uint8Array(isGzipped ? gzipped : plain), {
      headers: {
        "content-type": type,
        ...(isGzipped && { "content-encoding": "gzip" }),
        vary: "accept-encoding",
        // An asset's name holds the hash of its content.
        "cache-control": isAsset ? "public, max-age=31536000, immutable" : "no-cache",
        "content-security-policy": POLICY,
        "cross-origin-opener-policy": "same-origin",
        "referrer-policy": "no-referrer",
        "x-content-type-options": "nosniff",
      },
    });
  }

  /** The requested name must equal one that the build wrote, so it cannot be a path to another file. */
  #asset(name: string): BuiltFile {
    const path = `assets/${name}`;
    if (this.#loaded.has(path) || readdirSync(builtFile("console/assets")).includes(name)) return this.#load(path);
    throw new SkillcellError("not_found", "The console has no such file.", { hint: "Load the page again." });
  }

  #load(name: string): BuiltFile {
    const known = this.#loaded.get(name);
    if (known) return known;
    const plain = readFileSync(builtFile(join("console", name)));
    const file = { type: TYPES[extname(name)] ?? "application/octet-stream", plain, gzipped: gzipSync(plain) };
    this.#loaded.set(name, file);
    return file;
  }
}
