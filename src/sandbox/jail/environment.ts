import { delimiter } from "node:path";
import { builtFile } from "../../disk/installation.js";
import { realPath, statOf } from "../../disk/paths.js";
import type { Grant } from "../../policy/grant.js";
import { userTimeZone } from "../time-zone.js";
import type { ProvenJail } from "./backends/jails.js";
import type { Installed } from "./files/programs.js";
import { canListenCheaply } from "./network/bridge.js";

const SYSTEM_PATH = ["/usr/local/bin", "/usr/bin", "/bin"];
const CERTIFICATES = ["NODE_EXTRA_CA_CERTS", "SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE"];
const DEFAULTS = { LANG: "C.UTF-8", PYTHONUTF8: "1", PYTHONUNBUFFERED: "1", PYTHONDONTWRITEBYTECODE: "1" };
/** Most of Node's clients read no proxy variable, so each Node in the jail preloads this. */
const USE_PROXY = "jail/use-proxy.cjs";

/** The fields of a `ProgramRequest` that decide the jail's variables. */
interface Request {
  grant: Grant;
  jail: ProvenJail;
  env: Record<string, string>;
  programs: Installed[];
  hasOwnEnvironment?: boolean;
  isProbe?: boolean;
}

function hasNetwork({ grant, jail }: Request): boolean {
  return jail.backend.name !== "none" && grant.permissions.some(({ kind }) => kind === "network");
}

/**
 * A jail with no network grant also gets a proxy, where that is cheap. The proxy denies everything, and so reports what
 * was tried.
 */
export function hasProxy(request: Request): boolean {
  return hasNetwork(request) || (!request.isProbe && request.jail.backend.name === "bubblewrap" && canListenCheaply());
}

function certificatesFor(request: Request): Record<string, string> {
  const names = hasNetwork(request) ? CERTIFICATES.filter((name) => statOf(process.env[name] ?? "")?.isFile()) : [];
  return Object.fromEntries(names.map((name) => [name, realPath(process.env[name] as string)]));
}

/** The files that the variables of `environmentFor` name. */
export function filesForNetwork(request: Request): string[] {
  const forNode = hasProxy(request) ? [USE_PROXY, "package-undici.cjs"].map((name) => builtFile(name)) : [];
  return [...Object.values(certificatesFor(request)), ...forNode];
}

export function environmentFor(request: Request): Record<string, string> {
  const { programs, env, hasOwnEnvironment } = request;
  const PATH = [...new Set([...programs.flatMap(({ bins }) => bins), ...SYSTEM_PATH])].join(delimiter);
  const TZ = userTimeZone();
  const preload = `--require "${builtFile(USE_PROXY).replace(/["\\]/g, "\\$&")}"`;
  return {
    ...(!hasOwnEnvironment && { ...DEFAULTS, PATH }),
    TZ,
    ...certificatesFor(request),
    ...env,
    ...(hasProxy(request) && { NODE_OPTIONS: `${preload} ${env.NODE_OPTIONS ?? ""}`.trimEnd() }),
  };
}
