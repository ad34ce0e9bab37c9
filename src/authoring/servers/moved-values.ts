import type { Client } from "./clients.js";
import { type Argument, isHarmless, type Role } from "./harmless-values.js";

/*
 * A manifest and a lock file are shared, so they may hold no credential, and no agent fills in its variables there. Such
 * a part of an entry moves to a new variable of that entry. Moving a harmless value costs nothing, so doubt means a move.
 */

const HARMLESS_HEADER = /^(?:accept(?:-language)?|content-type|user-agent)$/i;

export function hasExpansion({ expansion }: Client, text: string): boolean {
  return expansion !== undefined && text.search(expansion) >= 0;
}

/** The values that move out of one entry's arguments and headers. */
export class MovedValues {
  readonly values: Record<string, string> = {};
  readonly #client: Client;
  readonly #taken: string[];

  /** `taken` names the variables that the entry has. */
  constructor(client: Client, taken: string[]) {
    this.#client = client;
    this.#taken = taken;
  }

  /** Returns the argument for the manifest. */
  argument(argument: Argument, role: Role): string {
    const { flag, prefix, value } = argument;
    if (!this.#isTemplate(value) && isHarmless(argument, role)) return prefix + value;
    return prefix + this.#move(`ARG_${role.isPath ? `${flag}_PATH` : flag}`, value);
  }

  header(name: string, value: string): string {
    return HARMLESS_HEADER.test(name) && !this.#isTemplate(value) ? value : this.#move(`HEADER_${name}`, value);
  }

  /** The manifest's reader would take the last two for templates of its own. */
  #isTemplate(value: string): boolean {
    return hasExpansion(this.#client, value) || value.includes("{{") || value.includes("<secret:");
  }

  #move(label: string, value: string): string {
    const stem = `MCP_${label}`
      .toUpperCase()
      .replace(/[^A-Z\d]+/g, "_")
      .replace(/_$/, "");
    let name = stem;
    for (let count = 2; this.#taken.includes(name) || name in this.values; count++) name = `${stem}_${count}`;
    this.values[name] = value;
    return `{{ env.${name} }}`;
  }
}
