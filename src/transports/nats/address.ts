import { checkServerIdentity, type ConnectionOptions as TlsSettings } from "node:tls";
import type { NodeConnectionOptions } from "@nats-io/transport-node";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { MB } from "../../contract/units.js";
import { decodeText, readBounded, reasonOf } from "../../disk/files.js";
import { absolutePath } from "../../disk/paths.js";
import type { Client } from "./library.js";

/** The error never quotes the value, because a URL may contain a password. */
function urlsOf(typed: string): URL[] {
  return typed.split(/,(?![^/]*@)/).map((part) => {
    const text = part.includes("://") ? part.trim() : `nats://${part.trim()}`;
    const url = URL.canParse(text) ? new URL(text) : undefined;
    if (url?.hostname && /^(?:nats|tls):$/i.test(url.protocol) && /^\/?$/.test(url.pathname + url.search + url.hash))
      return url;
    throw new SkillcellError("usage", "The value of `--nats` is not a NATS URL.", {
      hint: "Write `nats://host:4222` or `tls://host:4222`, with commas between servers. Put a password in `NATS_PASSWORD`.",
    });
  });
}

function fileIn(variable: string): string | undefined {
  const path = process.env[variable];
  try {
    return path ? decodeText(readBounded(absolutePath(process.cwd(), path), MB)) : undefined;
  } catch (error) {
    throw new SkillcellError("usage", `Cannot read \`${path}\`, which \`${variable}\` names: ${reasonOf(error)}.`);
  }
}

function keyFrom(variable: string, make: Client["credsAuthenticator"]): NodeConnectionOptions | undefined {
  const text = fileIn(variable);
  if (text === undefined) return undefined;
  const authenticator = make(Buffer.from(text.replaceAll("\r\n", "\n").trim() + (text.includes("--") ? "\n" : "")));
  try {
    authenticator("nonce");
  } catch (error) {
    throw new SkillcellError("usage", `The file that \`${variable}\` names cannot be used: ${messageOf(error)}.`);
  }
  return { authenticator };
}

/** Decodes percent escapes. A `%` that starts no escape is literal. */
const unescaped = (text: string): string =>
  text.replace(/(?:%[\da-f]{2})+/gi, (run) => Buffer.from(run.replaceAll("%", ""), "hex").toString());

function loginOf(client: Client, urls: URL[]): NodeConnectionOptions {
  const { env } = process;
  const url = urls.find(({ username }) => username);
  const user = url ? unescaped(url.username) : env.NATS_USER;
  const pass = url?.password ? unescaped(url.password) : env.NATS_PASSWORD;
  if (user) return pass ? { user, pass } : { token: user };
  if (env.NATS_TOKEN) return { token: env.NATS_TOKEN };
  return keyFrom("NATS_CREDS", client.credsAuthenticator) ?? keyFrom("NATS_NKEY", client.nkeyAuthenticator) ?? {};
}

/** For a server given by IP address, the NATS client passes no name to Node, which would then check for `localhost`. */
function identityCheck(hosts: string[]): TlsSettings["checkServerIdentity"] {
  return (name, certificate) => {
    const errors = (name === "localhost" ? hosts : [name]).map((host) => checkServerIdentity(host, certificate));
    return errors.includes(undefined) ? undefined : errors[0];
  };
}

/**
 * Reads the connection options from the flag and from the `nats` command's variables. Any TLS setting makes TLS
 * required.
 */
export function readAddress(client: Client, typed: string): { name: string; options: NodeConnectionOptions } {
  const urls = urlsOf(typed);
  const servers = urls.map(({ hostname, port }) => `${hostname}:${port || 4222}`);
  const files = { ca: fileIn("NATS_CA"), cert: fileIn("NATS_CERT"), key: fileIn("NATS_KEY") };
  const isSecure = urls.some(({ protocol }) => protocol === "tls:") || Object.values(files).some(Boolean);
  const hosts = urls.map(({ hostname }) => hostname.replace(/^\[|\]$/g, ""));
  const tls = isSecure ? { ...files, checkServerIdentity: identityCheck(hosts) } : undefined;
  return { name: `NATS at ${servers.join(", ")}`, options: { servers, tls, ...loginOf(client, urls) } };
}
