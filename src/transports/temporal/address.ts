import { readFileSync } from "node:fs";
import { messageOf, SkillcellError } from "../../contract/errors.js";

export interface Address {
  /** The address with its defaults filled in, so that two spellings of one address are equal. */
  text: string;
  namespace: string;
  taskQueue: string;
  /** Connection options, which Temporal's client and worker libraries both accept. */
  server: {
    address: string;
    apiKey?: string;
    tls: false | { serverRootCACertificate?: Buffer; clientCertPair?: { crt: Buffer; key: Buffer } };
  };
}

const SHAPE = /^(tls:\/\/)?([\w.-]+|\[[\da-f:.]+\])(?::(\d{1,5}))?(?:\/([\w.-]{1,200})(?:\/([\w.-]{1,200}))?)?\/?$/i;

function fileNamedBy(variable: string): Buffer | undefined {
  const path = process.env[variable];
  try {
    return path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new SkillcellError(
      "invalid_config",
      `The file that \`${variable}\` names cannot be read: ${messageOf(error)}.`,
    );
  }
}

/** The variables are those that Temporal's own command reads. */
function credentials(hasTls: boolean): Omit<Address["server"], "address"> {
  const apiKey = process.env.TEMPORAL_API_KEY?.trim() || undefined;
  const [authority, crt, key] = ["SERVER_CA_CERT", "CLIENT_CERT", "CLIENT_KEY"].map((name) =>
    fileNamedBy(`TEMPORAL_TLS_${name}_PATH`),
  );
  if (!crt !== !key)
    throw new SkillcellError(
      "invalid_config",
      "A client certificate for Temporal needs its key, and a key its certificate.",
      {
        hint: "Set both `TEMPORAL_TLS_CLIENT_CERT_PATH` and `TEMPORAL_TLS_CLIENT_KEY_PATH`.",
      },
    );
  if (hasTls)
    return { apiKey, tls: { serverRootCACertificate: authority, clientCertPair: crt && key && { crt, key } } };
  if (!apiKey && !authority && !crt) return { tls: false };
  throw new SkillcellError("usage", "Credentials for Temporal are set, and this address has no TLS.", {
    hint: "Start the address with `tls://`, or unset `TEMPORAL_API_KEY` and `TEMPORAL_TLS_*`.",
  });
}

export function readAddress(typed: string): Address {
  const [, scheme = "", host, port = "7233", namespace = "default", taskQueue = "skillcell"] =
    SHAPE.exec(typed.trim()) ?? [];
  if (host === undefined || Number(port) < 1 || Number(port) > 65_535)
    throw new SkillcellError("usage", "`--temporal` takes `[tls://]host[:port][/namespace[/queue]]`.", {
      hint: "For example `--temporal localhost:7233`. A key goes in `TEMPORAL_API_KEY`.",
    });
  const address = `${host.toLowerCase()}:${port}`;
  const text = `${scheme.toLowerCase()}${address}/${namespace}/${taskQueue}`;
  return { text, namespace, taskQueue, server: { address, ...credentials(scheme !== "") } };
}
