import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import type { AuthorizationServerMetadata, OAuthClientInformationMixed } from "@modelcontextprotocol/client";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { isRecord, tryParse } from "../contract/json.js";
import { reasonOf, sha256, writeAtomically } from "../disk/files.js";
import { exclusively } from "../disk/mutex.js";
import { statOf } from "../disk/paths.js";

const FORMAT_VERSION = 1;

export interface Tokens {
  access: string;
  refresh?: string;
  /** When to refresh, in milliseconds since 1970. It is a little before the access token expires. */
  renewAt?: number;
}

/** What `skillcell login` got for one server. */
export interface Login {
  /** New for each login, since it may be that of another account. */
  id: string;
  /** The only URL whose requests carry the access token. */
  url: string;
  /** The authorization server, as it was at the login. The MCP server therefore cannot redirect a refresh token later. */
  issuer: string;
  metadata?: AuthorizationServerMetadata;
  resource?: string;
  client: OAuthClientInformationMixed;
  /** Set for a client that the user has registered. The next login uses that client and this port again. */
  given?: { port?: number };
  scope?: string;
  /** Absent once the authorization server has refused them. */
  tokens?: Tokens;
}

/** The OAuth logins of one skill, in the home folder, which no permission reaches. */
export class Logins {
  readonly #folder: string;

  /** `installPath` is the path under which the skill is approved. */
  constructor(home: string, installPath: string) {
    this.#folder = join(home, "logins", sha256(installPath).slice(0, 32));
  }

  /** No error quotes the file, since any part of it may be a token. */
  read(url: string): Login | undefined {
    const file = this.#fileFor(url);
    const unreadable = (reason: string, code: "invalid_config" | "incompatible" = "invalid_config") =>
      new SkillcellError(code, `Cannot read the login \`${file}\`: ${reason}.`, {
        hint: "Delete it with `skillcell logout`, and log in again.",
      });
    let stored: unknown;
    try {
      stored = tryParse(readFileSync(file, "utf8"));
    } catch (error) {
      if (systemCode(error) === "ENOENT") return undefined;
      throw unreadable(reasonOf(error));
    }
    if (isRecord(stored) && Number(stored.version) > FORMAT_VERSION)
      throw unreadable("a newer Skillcell wrote it", "incompatible");
    if (!isRecord(stored) || stored.url !== url || !isRecord(stored.client)) throw unreadable("it is damaged");
    return stored as unknown as Login;
  }

  write(login: Login): void {
    writeAtomically(this.#fileFor(login.url), `${JSON.stringify({ version: FORMAT_VERSION, ...login }, null, 2)}\n`);
  }

  /** Returns whether there was a login. */
  delete(): boolean {
    const existed = statOf(this.#folder) !== undefined;
    rmSync(this.#folder, { recursive: true, force: true });
    return existed;
  }

  /** A refresh token may work only once, so one process at a time may read, use and replace it. */
  locked<Value>(work: () => Value | Promise<Value>): Promise<Value> {
    return exclusively(`${this.#folder}.lock`, work);
  }

  #fileFor(url: string): string {
    return join(this.#folder, `${sha256(url).slice(0, 32)}.json`);
  }
}
