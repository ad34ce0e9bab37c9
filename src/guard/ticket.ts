import { mkdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { SkillcellError, systemCode } from "../contract/errors.js";
import { shellWord } from "../contract/shell-word.js";
import { statOf } from "../disk/paths.js";
import type { FileRule } from "./agents/adapter.js";
import { wrapperCall } from "./launchers.js";
import type { GuardPlaces } from "./places.js";
import { itemsIn } from "./reading.js";

/*
 * The wrapper runs outside the agent's sandbox, and a model can type its name. So the wrapper trusts nothing that a model
 * chooses: not its arguments, its working folder or its variables. The hook stores those in a ticket in the home folder, which
 * the agent's sandbox cannot write. The wrapper's arguments only name the ticket, and show a person what will run.
 */

/** All that decides one rerouted run. */
export interface Ticket {
  /** `ask` is for an agent that a second rule in its settings makes ask the user first. */
  verb: "run" | "ask";
  line: string;
  /** The real path of the skill's folder. */
  skill: string;
  /** The other paths, through links, by which the line names that folder. */
  aliases: string[];
  workspace: string;
  cwd: string;
  isReadOnly: boolean;
  fileRules: FileRule[];
  /** The agent's own values of the variables that steer Skillcell. */
  variables: Record<string, string>;
}

/** A ticket waits for as long as a person may leave an agent's question open. */
const LIFETIME_MS = 24 * 3600_000;
const ID = /^[a-z0-9]{8,40}$/;

const STEERING = new RegExp(
  `^(?:${[
    "PATH|HOME|USER|LOGNAME|TMPDIR|TZ|LANG|LANGUAGE|LC_[A-Z]+|TERM|NO_COLOR|XDG_\\w+|SKILLCELL_(?:HOME|SYSTEM|JAIL|METER)",
    "VIRTUAL_ENV|CONDA_(?:PREFIX|DEFAULT_ENV)|(?:PYENV|RBENV|NODENV)_(?:ROOT|VERSION)|ASDF_\\w+|JAVA_HOME|GOROOT",
    "RUSTUP_(?:TOOLCHAIN|HOME)|PUPPETEER_CACHE_DIR|LOCPATH|PYTHON(?:PATH|USERBASE)|PLAYWRIGHT_BROWSERS_PATH|LD_LIBRARY_PATH|(?:PIP|UV|npm_config|OTEL)_\\w+",
    "(?:https?|no|all)_proxy|SSL_CERT_(?:FILE|DIR)|(?:REQUESTS|CURL)_CA_BUNDLE",
  ].join("|")})$`,
  "i",
);
const SECRET = /token|passw|secret|auth|key|headers/i;
/** The hook's script moves the variables that would affect the hook's own Node to names with this prefix. */
const SET_ASIDE = "SKILLCELL_AGENT_";

export function steeringVariables(env: NodeJS.ProcessEnv): Record<string, string> {
  return Object.fromEntries(
    Object.entries(env).flatMap(([name, value]) => {
      if (value && name.startsWith(SET_ASIDE)) return [[name.slice(SET_ASIDE.length), value]];
      return value && STEERING.test(name) && !SECRET.test(name) ? [[name, value]] : [];
    }),
  );
}

/** Stores a ticket, and returns its id. It also deletes the tickets of commands that were never run. */
export function storeTicket({ tickets }: GuardPlaces, ticket: Ticket): string {
  mkdirSync(tickets, { recursive: true, mode: 0o700 });
  for (const { name } of itemsIn(tickets))
    if (isExpired(join(tickets, name))) rmSync(join(tickets, name), { force: true });
  const id = Date.now().toString(36) + Math.random().toString(36).slice(2, 8);
  writeFileSync(join(tickets, id), JSON.stringify(ticket), { mode: 0o600, flag: "wx" });
  return id;
}

const isExpired = (path: string): boolean => Date.now() - (statOf(path)?.mtimeMs ?? 0) > LIFETIME_MS;

export function readTicket({ tickets }: GuardPlaces, id: string): Ticket | undefined {
  if (!ID.test(id) || isExpired(join(tickets, id))) return undefined;
  return JSON.parse(readFileSync(join(tickets, id), "utf8"));
}

/** Returns the ticket that the wrapper's arguments match exactly, and deletes it, so that each runs once. */
export function redeemTicket(places: GuardPlaces, words: string[]): Ticket | undefined {
  const id = words[2] ?? "";
  try {
    const ticket = readTicket(places, id);
    if (!ticket || JSON.stringify(wrapperWords(ticket, id)) !== JSON.stringify(words)) return undefined;
    rmSync(join(places.tickets, id));
    return ticket;
  } catch (error) {
    if (systemCode(error) === "ENOENT") return undefined;
    if (systemCode(error) === undefined) throw error;
    throw new SkillcellError(
      "unavailable",
      "The agent ran the guard's wrapper inside its own sandbox, where no jail can start.",
      {
        hint: "Ask the user to run `skillcell guard`, and then to restart the agent.",
      },
    );
  }
}

/**
 * Percent-encodes what would keep an agent from matching the wrapper's rule, even inside quotes, and what would hide text
 * from the person who reads the agent's question.
 */
function encodeLine(line: string): string {
  return line
    .toWellFormed()
    .replace(/[%'`\\\p{Cc}\p{Cf}]|\$(?=[({[])|(?<=[<>=])\(/gu, (character) =>
      Buffer.from(character).toString("hex").toUpperCase().replace(/../g, "%$&"),
    );
}

function wrapperWords({ verb, skill, line }: Ticket, id: string): string[] {
  const label = skill.slice(skill.lastIndexOf("/") + 1).replace(/[^\w.-]|^-/g, "_");
  return [verb, label, id, encodeLine(line)];
}

/** The line that the agent runs in place of the model's. `program` is shell text. */
export function wrapperLine(program: string, ticket: Ticket, id: string): string {
  const [verb, label, , line] = wrapperWords(ticket, id);
  return `${program} ${verb} ${label} ${id} '${line}'`;
}

/** The wrapper under the command's own name, for an agent that asks about every absolute path. */
export const BARE_WRAPPER = "skillcell rerouted";

/** Reads a line that is exactly one call of the wrapper, as another hook or a model that copies its history may send. */
export function unwrap(places: GuardPlaces, text: string): { id: string; line: string } | undefined {
  if (!text.endsWith("'") || !text.includes("skillcell")) return undefined;
  const program = [wrapperCall(places).map(shellWord).join(" "), BARE_WRAPPER].find((each) =>
    text.startsWith(`${each} `),
  );
  const [, id, line] = (program && /^ (?:run|ask) [\w.-]+ (\w+) '([^']*)'$/.exec(text.slice(program.length))) || [];
  if (id === undefined || line === undefined) return undefined;
  return {
    id,
    line: line.replace(/(?:%[0-9A-F]{2})+/g, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString()),
  };
}
