import { callerNamed, mayExec, mayUse } from "../../callers/callers.js";
import { type ToolSpec, toolName } from "../../catalog/tool.js";
import { messageOf } from "../../contract/errors.js";
import { looseName } from "../../contract/reference.js";
import { currentOffer, type OfferedTool, type ToolCatalog } from "../../inspect/tool-offer.js";
import type { Host } from "../../runtime/index.js";
import type { HeldCall } from "./held-call.js";

/*
 * Serves skills over MCP. `stdio.ts` and `http.ts` accept connections, and `server.ts` makes an SDK server for each.
 * That server offers approved skills as tools (`tools.ts`), and instruction skills as prompts and resources
 * (`instructions.ts`). All connections share one `McpTransport`, which polls the catalog and tells clients when the
 * list changes.
 */

const POLL_MS = 1000;
const DEFAULTS = { maxTools: 64, resultTokens: 10_000 };

/** The state that all MCP connections of a process share. Callers are identified by name, and the operator by `""`. */
export class McpTransport {
  readonly host: Host;
  readonly isOnStdio: boolean;
  /** The calls that wait for a person's answer, by the random state that their client was given. */
  readonly held = new Map<string, HeldCall>();
  /** Called when the list of tools has changed. */
  readonly watchers = new Set<() => void>();
  settings = DEFAULTS;
  readonly #timer = setInterval(() => this.#poll(), POLL_MS).unref();
  #offer: ToolCatalog | undefined;
  #listed: string | undefined;
  #lastError: string | undefined;

  constructor(host: Host, isOnStdio = false) {
    this.host = host;
    this.isOnStdio = isOnStdio;
  }

  async refresh(): Promise<ToolCatalog> {
    const offer = await currentOffer(this.host);
    if (offer === this.#offer) return offer;
    this.settings = { ...DEFAULTS, ...(await this.host.setup()).config.mcp };
    const listed = JSON.stringify([
      this.settings.maxTools,
      [...offer.tools, ...offer.exec].map(({ source, action, ...shown }) => shown),
    ]);
    const isChanged = this.#listed !== undefined && listed !== this.#listed;
    [this.#offer, this.#listed] = [offer, listed];
    for (const watcher of isChanged ? this.watchers : []) watcher();
    return offer;
  }

  /** What a caller's model may call. */
  async toolsFor(caller: string): Promise<OfferedTool[]> {
    return (await this.entryPointsFor(caller)).filter(({ isUserOnly }) => !isUserOnly);
  }

  /** All that a caller may use, with the skills that only a person may start. */
  async entryPointsFor(caller: string): Promise<OfferedTool[]> {
    const { tools, exec } = await this.refresh();
    const account = caller ? callerNamed(this.host.database, caller) : undefined;
    return [
      ...tools.filter(({ skill }) => mayUse(account, skill)),
      ...exec.filter(({ skill }) => this.isOnStdio || mayExec(account, skill)),
    ];
  }

  /** Also finds a tool that needs approval, so that calling it reports the missing approval. */
  named(name: string): ToolSpec | Promise<ToolSpec | undefined> {
    return this.#offer?.named.get(name) ?? this.find(name);
  }

  /** Finds a tool by its own name or its skill's. If none matches exactly, `_` and `-` count as the same. */
  async find(typed: string): Promise<ToolSpec | undefined> {
    const { named, exec } = await this.refresh();
    const name = typed.normalize("NFC");
    const exact = named.get(name) ?? named.get(toolName(name));
    return (
      exact ??
      exec.find((tool) => tool.name === name) ??
      [...named.values(), ...exec].find(({ skill }) => looseName(skill) === looseName(name))
    );
  }

  mayUse(caller: string, { skill }: ToolSpec): boolean {
    const account = caller ? callerNamed(this.host.database, caller) : undefined;
    const isExec = this.#offer?.exec.some((tool) => tool.skill === skill);
    return isExec ? this.isOnStdio || mayExec(account, skill) : mayUse(account, skill);
  }

  close(): void {
    clearInterval(this.#timer);
    for (const each of this.held.values()) each.cancel();
  }

  #poll(): void {
    if (!this.#offer) return;
    this.refresh().catch((error: unknown) => {
      if (this.#lastError !== messageOf(error)) this.host.history.onError(messageOf(error));
      this.#lastError = messageOf(error);
    });
  }
}
