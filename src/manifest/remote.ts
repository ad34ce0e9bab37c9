import { type Action, EVERY_TOOL, type RemoteBody } from "../contract/contract.js";
import { VARIABLE_TEMPLATE } from "../contract/mcp.js";
import { formatOrigin, originOf } from "../contract/origin.js";
import { distinctPermissions, type Permission } from "../contract/permission.js";
import type { Section } from "./section.js";

function checkUrl(section: Section, key: string, written: string): Permission[] {
  const url = URL.canParse(written) && !written.includes("{{") ? new URL(written) : undefined;
  if (url && /^https?:$/.test(url.protocol) && !url.username && !url.password && !url.host.includes("*"))
    return [{ kind: "network", target: formatOrigin(originOf(url)) }];
  section.error(
    [key],
    "This must be one fixed http or https URL, with no login in it.",
    "Send a login in `headers`, as `Bearer <secret:NAME>`.",
  );
  return [];
}

/** Fills in a remote entry point from its own keys and then the manifest's. Its origin, secrets and variables count as declared. */
export function withRemote(action: Action, section: Section, top: Section): Action {
  if (action.body.kind !== "remote") return action;
  const isMcp = section.keys.mcp !== undefined || (section.keys.url === undefined && top.keys.mcp !== undefined);
  const owner = (isMcp ? (section.keys.mcp?.url ?? section.keys.mcp?.command) : section.keys.url) ? section : top;
  const { url, command } = isMcp ? (owner.keys.mcp ?? {}) : { url: owner.keys.url, command: undefined };
  const headers = section.keys.headers ?? (owner === top ? top.keys.headers : undefined) ?? {};
  if ((url === undefined) === (command === undefined))
    section.error(
      ["mcp"],
      "`mcp` needs either a `url` or a `command`.",
      "Write `mcp: { command: [program, args…], tool: name }`.",
    );
  if (command?.some((word) => /\{\{\s*input\b/.test(word)))
    owner.error(
      ["mcp", "command"],
      "An MCP server starts once, so its command cannot use the input.",
      "The input becomes the tool's arguments.",
    );
  const secrets = Object.values(headers).flatMap((value) => [...value.matchAll(/<secret:(\w+)>/g)]);
  const variables = Object.values(headers)
    .flatMap((value) => [...value.matchAll(VARIABLE_TEMPLATE)])
    .filter(([, name = ""]) => !Object.hasOwn(action.environment, name));
  const implied =
    url === undefined
      ? []
      : [
          ...checkUrl(owner, isMcp ? "mcp" : "url", url),
          ...secrets.map(([, target]): Permission => ({ kind: "secret", target })),
          ...variables.map(([, target]): Permission => ({ kind: "env", target })),
        ];
  const { tools, transport, cwd, background } = (isMcp && owner.keys.mcp) || {};
  if (tools && (section !== top || section.keys.mcp?.tool !== undefined))
    owner.error(["mcp", "tools"], "`tools: all` goes with no `tool` and no `actions`.", "Keep one of them.");
  const method = tools ? EVERY_TOOL : ((isMcp ? section.keys.mcp?.tool : section.keys.method) ?? action.name);
  const body: RemoteBody = {
    kind: "remote",
    isMcp,
    url,
    command,
    headers,
    method,
    pin: section.keys.mcp?.pin,
    hasAllTools: tools && true,
    transport,
    cwd,
    background,
  };
  return { ...action, body, permissions: distinctPermissions([...action.permissions, ...implied]) };
}

/** Whether a top-level address names no method or tool. The actions then share it, and it is no entry point itself. */
export function isOnlyShared({ keys }: Section): boolean {
  return (keys.url !== undefined || keys.mcp !== undefined) && (keys.method ?? keys.mcp?.tool) === undefined;
}
