import { join } from "node:path";
import type { ServerDefinition } from "../../packages/sources/source.js";
import { unconfinable } from "./entry.js";
import { hasProjects, locate, type Place, portable } from "./named-resources.js";

/* What popular servers need for their job, and their entries do not say. Each origin is the one in the package's own code. */

export interface ServerUse {
  args: string[];
  env: Record<string, string>;
  place: Place;
}

export interface Needs extends Partial<Pick<ServerDefinition, "permissions" | "background" | "environment">> {
  /** Set if each argument that is no option names a folder. */
  takesFolders?: true;
  /** Set if the server only reads the paths that its entry names. */
  onlyReads?: true;
  /** The name of a data file that the server has kept beside its own code, and that now goes in its home folder. */
  keptFile?: string;
}

function optionValue(args: string[], ...flags: string[]): string | undefined {
  const words = args.flatMap((word) => (word.startsWith("--") ? word.split(/=(.*)/s, 2) : word));
  const at = words.findIndex((word) => flags.includes(word));
  return at < 0 ? undefined : words[at + 1];
}

/** Permission to write a path that starts at the server's working folder. There is none where the agent has no project. */
function writing(path: string, place: Place, ...inner: string[]): string[] {
  const found = locate(path, place);
  return found === undefined
    ? []
    : [found, ...inner.map((name) => join(found, name))].map((each) => `fs-write:${portable(each, place)}`);
}

/** For a server that reads whichever files a call names, in `folder` if that is a path, and else in the project. */
function reading(place: Place, folder?: string): Needs {
  const found = (folder === undefined ? undefined : locate(folder, place)) ?? locate(".", place);
  return { permissions: found === undefined ? [] : [`fs-read:${portable(found, place)}`], onlyReads: true };
}

const readsProject = ({ place }: ServerUse): Needs => reading(place);

/** `--sandbox <folder>` keeps the server in that folder, so it needs no other. */
const repomix = ({ args, place }: ServerUse): Needs => reading(place, optionValue(args, "--sandbox"));

/** The server saves a document wherever a call says, and first checks that it may write that folder. */
const word = ({ place }: ServerUse): Needs => ({ permissions: writing(".", place) });

const api =
  (origin: string, ...variables: string[]) =>
  (): Needs => ({
    permissions: [`network:${origin}`, ...variables.map((name) => `env:${name}`)],
  });

function playwright({ args, env, place }: ServerUse): Needs {
  if (args.includes("--extension") || env.PLAYWRIGHT_MCP_EXTENSION)
    throw unconfinable("It drives your own browser, which runs outside any jail.");
  const hasFolder = (optionValue(args, "--output-dir") ?? env.PLAYWRIGHT_MCP_OUTPUT_DIR) !== undefined;
  return {
    permissions: ["network", ...(hasFolder ? [] : writing(".playwright-mcp", place))],
    background: true,
    environment: hasFolder || hasProjects(place) ? undefined : { PLAYWRIGHT_MCP_OUTPUT_DIR: "~/.playwright-mcp" },
  };
}

/** The server takes a relative `MEMORY_FILE_PATH` to start at its own code, and does not know `~`. */
function memory({ env: { MEMORY_FILE_PATH: path } }: ServerUse): Needs {
  if (path && /^(?:[\\/${]|[A-Za-z]:)/.test(path)) return {};
  return { environment: { MEMORY_FILE_PATH: "~/memory.jsonl" }, keptFile: path || "memory.jsonl" };
}

const KNOWN: Record<string, (use: ServerUse) => Needs> = {
  "npm:@modelcontextprotocol/server-filesystem": ({ args, place }) => ({
    takesFolders: true,
    permissions: args.length === 0 ? writing(".", place) : [],
  }),
  "npm:@modelcontextprotocol/server-memory": memory,
  "npm:@playwright/mcp": playwright,
  "pypi:mcp-server-fetch": () => ({ permissions: ["network"] }),
  "pypi:mcp-server-git": ({ args, place }) => ({
    permissions: writing(optionValue(args, "--repository", "-r") ?? ".", place, ".git"),
  }),
  "npm:repomix": repomix,
  "command:repomix": repomix,
  "npm:@eslint/mcp": readsProject,
  "pypi:markitdown-mcp": readsProject,
  "command:markitdown-mcp": readsProject,
  "pypi:office-word-mcp-server": word,
  "npm:@modelcontextprotocol/server-github": api("https://api.github.com", "GITHUB_PERSONAL_ACCESS_TOKEN"),
  "npm:@modelcontextprotocol/server-slack": api(
    "https://slack.com",
    "SLACK_BOT_TOKEN",
    "SLACK_TEAM_ID",
    "SLACK_CHANNEL_IDS",
  ),
  "npm:@modelcontextprotocol/server-brave-search": api("https://api.search.brave.com", "BRAVE_API_KEY"),
  "npm:@brave/brave-search-mcp-server": api("https://api.search.brave.com", "BRAVE_API_KEY"),
  "npm:@upstash/context7-mcp": api("https://context7.com"),
  "npm:tavily-mcp": api("https://api.tavily.com", "TAVILY_API_KEY"),
};

export const isKnown = (source: string): boolean => Object.hasOwn(KNOWN, source);

/** `source` is a package or a program, as `npm:<name>`, `pypi:<name>` or `command:<name>`. */
export function needsOf(source: string, use: ServerUse): Needs {
  return isKnown(source) ? (KNOWN[source]?.(use) ?? {}) : {};
}
