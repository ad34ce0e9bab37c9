import { spawn } from "node:child_process";
import { delimiter } from "node:path";
import { Cancellation } from "../contract/cancellation.js";
import { installPathOf, type RemoteBody, type Skill } from "../contract/contract.js";
import { cancelledError, fromFailure, SkillcellError } from "../contract/errors.js";
import { MAX_WAIT_MS } from "../contract/limits.js";
import { formatDuration, parseDuration } from "../contract/units.js";
import { statOf } from "../disk/paths.js";
import { type Access, accessOf } from "../effects/net/channel.js";
import { listServerTools } from "../inspect/server-tools.js";
import { ToolPins } from "../policy/tool-pins.js";
import { type Endpoint, endpointOf } from "../runners/mcp/http/server-fetch.js";
import type { ServerLink } from "../runners/mcp/link.js";
import { type LoginRequest, logIn } from "../runners/mcp/oauth/login.js";
import type { Execution } from "../runners/runner.js";
import { type Host, runSkill, serverActions } from "../runtime/index.js";
import { type Invocation, type Report, typedReference } from "./command.js";
import { say } from "./terminal.js";

export interface LoginFlags {
  clientId?: string;
  clientSecretEnv?: string;
  port?: string;
  scope?: string;
  timeout?: string;
  browser?: boolean;
}

const usage = (message: string, hint?: string) => new SkillcellError("usage", message, { hint });

function readFlags({ clientId, clientSecretEnv, port, scope, timeout = "5m" }: LoginFlags) {
  const timeoutMs = parseDuration(timeout);
  if (!timeoutMs || timeoutMs > MAX_WAIT_MS) throw usage("`--timeout` needs a duration, such as `2m`.");
  if (port !== undefined && !(/^\d+$/.test(port) && Number(port) >= 1 && Number(port) <= 65535))
    throw usage("`--port` needs a number from 1 to 65535.");
  if (clientId === "") throw usage("`--client-id` is empty.");
  if (clientSecretEnv !== undefined && clientId === undefined)
    throw usage("`--client-secret-env` goes with `--client-id`.");
  const secret = clientSecretEnv === undefined ? undefined : process.env[clientSecretEnv];
  if (clientSecretEnv !== undefined && !secret)
    throw usage("The variable that `--client-secret-env` names is not set.");
  const client = clientId === undefined ? undefined : { client_id: clientId, client_secret: secret };
  return { timeoutMs, client, scope, port: port === undefined ? undefined : Number(port) };
}

function endpointFor(host: Host, skill: Skill): Endpoint {
  const { name } = skill.contract;
  const body = serverActions(skill.contract)[0].body as RemoteBody;
  if (body.url === undefined) throw usage(`The server of \`${name}\` is a command, which has no login.`);
  const endpoint = endpointOf(host.home, skill, { ...body, url: body.url });
  if (endpoint.usesLogin) return endpoint;
  throw usage(`\`${name}\` sends an \`Authorization\` header of its own.`, "Take it out of `headers` to use a login.");
}

/** Returns the skill's grant from a call that sends nothing, so that a login needs the same approval as any request. */
async function authorizedAccess({ host, signal }: Invocation<LoginFlags>, reference: string): Promise<Access> {
  let access: Access | undefined;
  const exchange = async (link: ServerLink, { carryOut }: Execution) => {
    access = (await carryOut((scope) => ({ run: () => accessOf(scope) }))) as Access;
    return link.close().then(() => null);
  };
  const connection = { keepsRunning: false, wake: async () => undefined };
  const relayed = { name: "login", isRoutine: true, connection, exchange };
  const result = await runSkill(host, reference, {}, { door: "cli", signal, relayed });
  if (!result.ok) throw fromFailure(result.error);
  return access as Access;
}

/** `BROWSER` lists commands, in which `%s` stands for the URL. No shell reads them, because the server has chosen the URL. */
function browserCommands(url: string): string[][] {
  const { BROWSER, DISPLAY, WAYLAND_DISPLAY } = process.env;
  if (!BROWSER)
    return process.platform === "darwin" ? [["open", url]] : DISPLAY || WAYLAND_DISPLAY ? [["xdg-open", url]] : [];
  return BROWSER.split(delimiter).flatMap((line) => {
    const words = statOf(line)?.isFile() ? [line] : line.split(/\s+/).filter(Boolean);
    if (words.length === 0) return [];
    return [line.includes("%s") ? words.map((word) => word.replaceAll("%s", () => url)) : [...words, url]];
  });
}

/** Tries each command until one starts. The URL has been printed, so it does not matter if none does. */
function openBrowser([first = [], ...others]: string[][]): void {
  const [program, ...args] = first;
  if (program === undefined) return;
  spawn(program, args, { stdio: "ignore", detached: true })
    .on("error", () => openBrowser(others))
    .unref();
}

/** A server that needs a login could not be listed when it was adopted. Returns how many tools were pinned now. */
async function pinFirstTools({ host, signal }: Invocation<LoginFlags>, reference: string, skill: Skill) {
  const pins = new ToolPins(host.home, installPathOf(skill));
  if (!(serverActions(skill.contract)[0].body as RemoteBody).hasAllTools || pins.read()?.tools.length) return undefined;
  try {
    const tools = await listServerTools(host, reference, { door: "cli", signal });
    pins.replace(tools);
    return tools.length;
  } catch (error) {
    if (!(error instanceof SkillcellError) || error.code === "cancelled") throw error;
    say(`The login is stored, but the server's tools could not be listed. ${error.message} ${error.hint}`, "warning");
    return undefined;
  }
}

export async function logInTo(invocation: Invocation<LoginFlags>): Promise<Report> {
  const { host, setup, flags, signal } = invocation;
  const { timeoutMs, ...wanted } = readFlags(flags);
  const reference = typedReference(invocation.args[0] ?? "", host);
  const { skill } = await setup.resolver.resolve(reference);
  const endpoint = endpointFor(host, skill);
  const access = await authorizedAccess(invocation, reference);
  const cancellation = new Cancellation();
  const late = new SkillcellError("timeout", `The login was not finished within ${formatDuration(timeoutMs)}.`, {
    hint: "Run the command again. `--timeout` gives you longer.",
  });
  const timer = setTimeout(() => cancellation.cancel(late), timeoutMs);
  signal.addEventListener("abort", () => cancellation.cancel(cancelledError()));
  const show: LoginRequest["show"] = ({ href }) => {
    say(`To log in to \`${endpoint.name}\`, open this URL:\n${href}`);
    if (flags.browser !== false) openBrowser(browserCommands(href));
  };
  const { scope } = await logIn(endpoint, access, { ...wanted, cancellation, show }).finally(() => clearTimeout(timer));
  const pinned = await pinFirstTools(invocation, reference, skill);
  const { name, url } = endpoint;
  const tools = pinned === undefined ? "" : ` Pinned its ${pinned} ${pinned === 1 ? "tool" : "tools"}.`;
  return { data: { ok: true, name, url, scope, pinned }, text: `Logged in to \`${name}\`.${tools}` };
}
