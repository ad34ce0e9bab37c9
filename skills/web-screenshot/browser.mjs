import { spawn } from "node:child_process";
import { EventEmitter } from "node:events";
import { existsSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { delimiter, join } from "node:path";
import { Failure } from "./failure.mjs";

/** @typedef {{ id?: number, method?: string, params?: object, result?: unknown, error?: { message: string } }} Message */

const FLAGS = [
  "--headless",
  "--remote-debugging-pipe",
  // Chromium's own sandbox cannot be nested in a jail, which takes its place.
  "--no-sandbox",
  // Only the page's context is given the proxy, so the browser's own services have no way out.
  "--no-proxy-server",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-features=AutofillServerCommunication,OptimizationHints,Translate,HttpsUpgrades",
  "--disable-breakpad",
  "--disable-extensions",
  "--disable-gpu",
  "--no-first-run",
  "--hide-scrollbars",
];

/** @returns {string} */
function findBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = ["chromium", "google-chrome"].flatMap((name) => folders.map((folder) => join(folder, name)));
  return paths.find((path) => existsSync(path)) ?? "chromium";
}

/** Chromium, spoken to in the DevTools protocol: JSON messages that end in a zero byte. It emits the protocol's events. */
export class Browser extends EventEmitter {
  #profile = mkdtempSync(join(tmpdir(), "chromium-"));
  #child = spawn(findBrowser(), [...FLAGS, `--user-data-dir=${this.#profile}`], {
    stdio: ["ignore", "ignore", "pipe", "pipe", "pipe"],
  });
  /** @type {Map<number, (message: Message) => void>} */
  #waiting = new Map();
  #lastId = 0;
  #unread = "";
  #said = "";
  /**
   * @type {string | undefined} Chromium's fatal message, which its crash handler's output would push out of `#said`.
   */
  #fatal;

  constructor() {
    super();
    const [, , stderr, requests, answers] = this.#child.stdio;
    stderr?.on("data", (bytes) => {
      this.#fatal ??= /:FATAL:.*?\] (.*)\n/.exec(this.#said + bytes)?.[1];
      this.#said = (this.#said + bytes).slice(-1000);
    });
    for (const source of [this.#child, requests, answers]) {
      source?.on("error", (/** @type {Error} */ error) => {
        this.#said += `\n${error.message}`;
      });
    }
    /** @type {import("node:stream").Readable} */ (answers).setEncoding("utf8").on("data", (text) => this.#read(text));
    /** @type {Promise<Failure>} Why it is gone, for a caller that still needed it. */
    this.ended = new Promise((resolve) =>
      this.#child.on("close", () =>
        resolve(new Failure("browser_failed", `Chromium ended: ${this.#fatal ?? this.#said.trim()}`)),
      ),
    );
  }

  /**
   * @template [Result=Record<string, string>]
   * @param {string} method
   * @param {object} params
   * @param {string} [sessionId]
   * @returns {Promise<Result>}
   */
  send(method, params, sessionId) {
    const id = ++this.#lastId;
    const requests = /** @type {import("node:stream").Writable} */ (this.#child.stdio[3]);
    requests.write(`${JSON.stringify({ id, method, params, sessionId })}\0`);
    return new Promise((resolve, reject) => {
      this.ended.then(reject);
      this.#waiting.set(id, ({ result, error }) =>
        error
          ? reject(new Failure("browser_failed", `Chromium refused \`${method}\`: ${error.message}`))
          : resolve(/** @type {Result} */ (result)),
      );
    });
  }

  /** Chromium ends when its pipe closes. */
  async close() {
    this.#child.stdio[3]?.destroy();
    const timer = setTimeout(() => this.#child.kill("SIGKILL"), 2000);
    await this.ended;
    clearTimeout(timer);
    rmSync(this.#profile, { recursive: true, force: true, maxRetries: 3 });
  }

  /** @param {string} text */
  #read(text) {
    const pieces = text.split("\0");
    pieces[0] = this.#unread + pieces[0];
    this.#unread = pieces.pop() ?? "";
    for (const piece of pieces) {
      const message = /** @type {Message} */ (JSON.parse(piece));
      if (message.id !== undefined) this.#waiting.get(message.id)?.(message);
      else if (message.method) this.emit(message.method, message.params);
    }
  }
}
