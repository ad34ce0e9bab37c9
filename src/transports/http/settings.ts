import { dirname } from "node:path";
import { createSecureContext } from "node:tls";
import { newToken } from "../../callers/callers.js";
import { messageOf, SkillcellError } from "../../contract/errors.js";
import { MAX_INPUT_BYTES } from "../../contract/limits.js";
import { MB } from "../../contract/units.js";
import { readBounded, reasonOf } from "../../disk/files.js";
import { absolutePath } from "../../disk/paths.js";
import type { Config } from "../../policy/config.js";
import { literalAddress, reachOf } from "../../policy/network-access.js";

export type ServerFlags = Partial<Record<"port" | "host" | "tlsCert" | "tlsKey", string>> & { auth?: boolean };

export interface ServerSettings {
  host: string;
  port: number;
  isLoopback: boolean;
  tls: { cert: Buffer; key: Buffer } | undefined;
  needsToken: boolean;
  operatorToken: string;
  /** The operator's token, if it was generated for this start and so must be printed. */
  madeToken: string | undefined;
  allowedHosts: string[];
  corsOrigins: string[];
  maxBodySize: number;
  maxBatch: number;
  /** How long a request may take to arrive, and how long a client may stop reading a response. */
  requestTimeout: number;
  drainTimeout: number;
}

const usage = (message: string, hint: string): SkillcellError => new SkillcellError("usage", message, { hint });

function readTls(flags: ServerFlags, { server, file }: Config): ServerSettings["tls"] {
  const pathOf = (typed?: string, set?: string) =>
    typed ? absolutePath(process.cwd(), typed) : set && absolutePath(dirname(file), set);
  const paths = [pathOf(flags.tlsCert, server?.tls?.cert), pathOf(flags.tlsKey, server?.tls?.key)];
  if (!paths.some(Boolean)) return undefined;
  const hint = "Give `--tls-cert` and `--tls-key`, both as PEM files.";
  const [cert, key] = paths.map((path) => {
    if (!path) throw usage("TLS needs a certificate and its key.", hint);
    try {
      return readBounded(path, MB);
    } catch (error) {
      throw usage(`Cannot read \`${path}\`: ${reasonOf(error)}.`, hint);
    }
  }) as [Buffer, Buffer];
  try {
    createSecureContext({ cert, key });
  } catch (error) {
    throw usage(`The certificate and key cannot be used: ${messageOf(error)}.`, hint);
  }
  return { cert, key };
}

function portOf(typed: string): number {
  if (/^\d{1,5}$/.test(typed) && Number(typed) <= 65535) return Number(typed);
  throw usage(`\`${typed}\` is not a port.`, "Give a number from 0 to 65535.");
}

export function readSettings(flags: ServerFlags, config: Config): ServerSettings {
  const { server = {} } = config;
  const { maxBodySize = MAX_INPUT_BYTES, maxBatch = 100, requestTimeout = 60_000, drainTimeout = 30_000 } = server;
  const host = (flags.host || server.host || "127.0.0.1").replace(/^\[|\]$/g, "");
  const isLoopback =
    host === "localhost" || (/[1-9]/.test(host) && literalAddress(host) !== undefined && reachOf(host) === "loopback");
  const corsOrigins = [...(server.corsOrigins ?? []), ...(server.cors_origin ?? [])];
  const needsToken = flags.auth !== false;
  if (!needsToken && !isLoopback)
    throw usage("`--no-auth` works on loopback only.", "Leave out `--host`, or use tokens.");
  if (!needsToken && corsOrigins.includes("*"))
    throw usage(
      "With `--no-auth` and the CORS origin `*`, any web page could run skills.",
      "Name the origins in `server.corsOrigins`.",
    );
  const given = process.env.SKILLCELL_TOKEN?.trim() || undefined;
  if (given && !/^[\x21-\x7e]+$/.test(given))
    throw usage("`SKILLCELL_TOKEN` cannot be sent in a header.", "Use ASCII with no spaces.");
  const operatorToken = given ?? (needsToken ? newToken() : "");
  return {
    host,
    isLoopback,
    needsToken,
    operatorToken,
    corsOrigins,
    maxBodySize,
    maxBatch,
    requestTimeout,
    drainTimeout,
    port: flags.port === undefined ? (server.port ?? 3000) : portOf(flags.port),
    tls: readTls(flags, config),
    madeToken: needsToken && !given ? operatorToken : undefined,
    allowedHosts: server.allowedHosts ?? [],
  };
}
