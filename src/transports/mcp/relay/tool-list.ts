import type { Cancellation } from "../../../contract/cancellation.js";
import { installPathOf, type Skill } from "../../../contract/contract.js";
import { isRecord } from "../../../contract/json.js";
import type { Fields, McpRequest, PinnedTool, ToolDefinition } from "../../../contract/mcp.js";
import { fullPin, pinned, ToolPins } from "../../../policy/tool-pins.js";
import { screenTools, withheldError } from "../../../runners/mcp/tool-screen.js";
import { envelopeOf } from "./answers.js";
import type { ServerSession } from "./session.js";

const MAX_PAGES = 100;

/**
 * What one connection knows of its server's tools. Each listing is compared with the pins as it passes, so a call needs no
 * listing of its own until the server says that its tools have changed.
 */
export class ToolList {
  readonly #home: string;
  readonly #warn: (message: string) => void;
  readonly #withheld = new Map<string, PinnedTool>();
  #skill: Skill | undefined;
  /** Whether no tool was pinned when this connection first listed them, and that listing has more pages to come. */
  #isFirst: boolean | undefined;
  #isComplete = false;
  #changes = 0;

  constructor(home: string, warn: (message: string) => void) {
    this.#home = home;
    this.#warn = warn;
  }

  /** Call this when the server says that its tools have changed, and when it starts again. */
  invalidate(): void {
    this.#isComplete = false;
    this.#changes++;
  }

  /** Returns a page of the server's listing without the tools that are withheld. */
  screen(skill: Skill, page: Fields): Fields {
    const listed = (Array.isArray(page.tools) ? page.tools : []).filter(
      (tool): tool is ToolDefinition => isRecord(tool) && typeof tool.name === "string",
    );
    this.#skill = skill;
    this.#isFirst ??= new ToolPins(this.#home, installPathOf(skill)).read() === undefined;
    const { allowed, withheld } = screenTools(this.#home, skill, listed.map(pinned), this.#isFirst);
    if (page.nextCursor === undefined) this.#isFirst = false;
    const names = new Set(allowed.map(({ name }) => name));
    for (const name of names) this.#withheld.delete(name);
    for (const tool of withheld) {
      const { message, hint } = withheldError(skill, tool);
      if (!this.#withheld.has(tool.name)) this.#warn(`${message} It is withheld. ${hint}`);
      this.#withheld.set(tool.name, tool);
    }
    return { ...page, tools: listed.filter(({ name }) => names.has(name)) };
  }

  /** Returns a function to call with the page that answers a client's request for the list. */
  expect({ params }: McpRequest): (page: Fields) => void {
    const changes = this.#changes;
    return ({ nextCursor }) => {
      this.#isComplete ||= changes === this.#changes && params?.cursor === undefined && nextCursor === undefined;
    };
  }

  /** Whether a call of this tool may go ahead with no further check. */
  isCleared(name: string): boolean {
    return this.#isComplete && !this.#withheld.has(name);
  }

  /** Throws if the tool that a request calls is withheld. */
  async check(skill: Skill, request: McpRequest, session: ServerSession, cancellation: Cancellation): Promise<void> {
    const changes = this.#changes;
    const cursors = new Set<unknown>();
    for (let cursor: unknown; !this.#isComplete && !cursors.has(cursor) && cursors.size < MAX_PAGES; ) {
      cursors.add(cursor);
      const { result } = await session.request("tools/list", { cursor, _meta: envelopeOf(request) }, cancellation);
      cursor = result && this.screen(skill, result).nextCursor;
    }
    this.#isComplete = changes === this.#changes;
    this.releaseAccepted();
    const tool = this.#withheld.get(String(request.params?.name));
    if (tool) throw withheldError(skill, tool);
  }

  /** Stops withholding the tools that a person has accepted since. Returns whether there were any. */
  releaseAccepted(): boolean {
    if (!this.#skill || this.#withheld.size === 0) return false;
    const accepted = new ToolPins(this.#home, installPathOf(this.#skill)).read()?.accepted ?? [];
    const released = [...this.#withheld.values()].filter((tool) => accepted.includes(fullPin(tool)));
    for (const { name } of released) this.#withheld.delete(name);
    return released.length > 0;
  }
}
