import { homedir } from "node:os";
import { basename, dirname, extname } from "node:path";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { MB } from "../../contract/units.js";
import { readBounded, reasonOf } from "../../disk/files.js";
import { isInside, realPath, toPosix } from "../../disk/paths.js";
import { valueAt } from "../../guard/reading.js";
import { CLIENTS, type Client, clientNamed } from "./clients.js";
import { jsonSyntax } from "./json-syntax.js";
import { editObject, type Syntax } from "./syntax.js";
import { tomlSyntax } from "./toml-syntax.js";

const BOM = "\uFEFF";

export type Keys = Record<string, unknown>;

/** One server in an agent's configuration. */
export interface Entry {
  /** The keys that lead to it. The last is the server's name for the agent. */
  path: string[];
  keys: Keys;
}

export interface ConfigFile {
  file: string;
  client: Client;
  text: string;
  entries: Entry[];
}

const syntaxOf = (client: Client): Syntax => (client.syntax === "toml" ? tomlSyntax : jsonSyntax);

function invalid(file: string, problem: string): SkillcellError {
  return new SkillcellError("invalid_config", `Cannot edit \`${file}\`: ${problem}.`, {
    hint: "Nothing was changed. Correct that file, and try again.",
  });
}

function parseText(file: string, syntax: Syntax, text: string): unknown {
  try {
    return syntax.parse(text.startsWith(BOM) ? text.slice(1) : text);
  } catch (error) {
    throw invalid(file, messageOf(error));
  }
}

/** The file is written back, so bytes that are not UTF-8 are an error and are never replaced. */
export function readText(file: string): string {
  try {
    return new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(readBounded(file, 256 * MB));
  } catch (error) {
    if (systemCode(error) === "ERR_ENCODING_INVALID_ENCODED_DATA") throw invalid(file, "it is not UTF-8");
    throw new SkillcellError("unavailable", `Cannot read \`${file}\`: ${reasonOf(error)}.`);
  }
}

export function parseConfig(file: string, client: Client, text: string): ConfigFile {
  const settings = parseText(file, syntaxOf(client), text);
  const projects = client.name === "claude-code" ? valueAt(settings, "projects") : undefined;
  const tables = [
    [client.table],
    ...Object.keys(isRecord(projects) ? projects : {}).map((each) => ["projects", each, client.table]),
  ];
  const entries = tables.flatMap((table) => {
    const servers = valueAt(settings, ...table) ?? {};
    if (!isRecord(servers)) throw invalid(file, `\`${table.join(".")}\` is not an object`);
    return Object.entries(servers).map(([name, keys]) => ({
      path: [...table, name],
      keys: isRecord(keys) ? keys : {},
    }));
  });
  return { file, client, text, entries };
}

/** The file's text with some entries changed. It is parsed again, so that a faulty edit is never written. */
export function withEntries({ file, client, text, entries }: ConfigFile, changed: Entry[]): string {
  const syntax = syntaxOf(client);
  const mark = text.startsWith(BOM) ? BOM : "";
  const wanted = entries.map((entry) => changed.find(({ path }) => isSamePath(path, entry.path)) ?? entry);
  let edited = text.slice(mark.length);
  try {
    for (const [at, { path, keys }] of entries.entries())
      if (wanted[at] !== entries[at]) edited = editObject(syntax, edited, path, keys, (wanted[at] as Entry).keys);
  } catch (error) {
    throw invalid(file, `an entry is written in a way that Skillcell cannot change (${messageOf(error)})`);
  }
  if (canonical(parseConfig(file, client, edited).entries) === canonical(wanted)) return mark + edited;
  throw invalid(file, "an entry, or one of its keys, is there twice");
}

export const isSamePath = (a: string[], b: string[]): boolean => JSON.stringify(a) === JSON.stringify(b);

/** A text that is equal for equal values, whatever the order of their keys. */
export function canonical(value: unknown): string {
  return JSON.stringify(value, (_key, item) =>
    isRecord(item)
      ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => (a < b ? -1 : 1)))
      : typeof item === "bigint"
        ? String(item)
        : item,
  );
}

/** Whose configuration a file is. `project` is the folder that it belongs to, and is absent for the user's own. */
export function identify(file: string, text: string, workspace: string): { client: Client; project?: string } {
  const real = realPath(file);
  const own = CLIENTS.find((client) => client.userFiles().some((each) => realPath(each) === real));
  if (own) return { client: own };
  for (const client of CLIENTS) {
    const name = client.projectFiles.find((each) => toPosix(file).endsWith(`/${each}`));
    if (name) return { client, project: realPath(file.slice(0, -name.length)) };
  }
  const byName = {
    "claude_desktop_config.json": "claude-desktop",
    "mcp-config.json": "github-copilot",
    ".claude.json": "claude-code",
  };
  const [, known] = Object.entries(byName).find(([name]) => name === basename(file)) ?? [];
  if (known) return { client: clientNamed(known) as Client };
  const syntax = extname(file) === ".toml" ? "toml" : "json";
  const settings = parseText(file, syntax === "toml" ? tomlSyntax : jsonSyntax, text);
  const client = CLIENTS.find((each) => each.syntax === syntax && isRecord(valueAt(settings, each.table)));
  if (!client)
    throw new SkillcellError("not_found", `\`${file}\` has no MCP servers.`, {
      hint: "Name a skill's folder, or an agent's configuration such as `.mcp.json`.",
    });
  const isInProject = isInside(workspace, realPath(dirname(file))) && !isInside(workspace, realPath(homedir()));
  return { client, project: isInProject ? workspace : undefined };
}
