import { createHash } from "node:crypto";
import pickManifest from "npm-pick-manifest";
import registryFetch from "npm-registry-fetch";
import { messageOf, SkillcellError, systemCode } from "../../contract/errors.js";
import { isRecord } from "../../contract/json.js";
import { MB } from "../../contract/units.js";
import { withoutCredentials } from "./address.js";
import { MAX_ARCHIVE_BYTES, unpack } from "./archive.js";
import { readBody } from "./download.js";
import { parseResponse } from "./json-object.js";
import { npmSettings } from "./npm-settings.js";
import type { Source, Tree } from "./source.js";

interface Release {
  version: string;
  dist?: { tarball?: string; integrity?: string; shasum?: string };
}

export interface Packument {
  versions: Record<string, Release>;
  "dist-tags"?: Record<string, string>;
  /** When each version was published. */
  time?: Record<string, string>;
}

const CODES = { 401: "unauthenticated", 403: "permission_denied", 404: "not_found", 409: "conflict" } as const;

export function checksumsOf(archive: Buffer): { integrity: string; shasum: string } {
  return {
    integrity: `sha512-${createHash("sha512").update(archive).digest("base64")}`,
    shasum: createHash("sha1").update(archive).digest("hex"),
  };
}

/** One npm registry, reached with the user's own settings and logins. */
export class Registry {
  readonly url: string;
  readonly #options: registryFetch.Options;
  readonly #signal: AbortSignal;

  /** Without a URL, the registry is the one that the user's npm settings name for the package. */
  constructor(url: string | undefined, packageName: string, signal: AbortSignal) {
    const settings = npmSettings();
    const scope = packageName.startsWith("@") ? packageName.split("/")[0] : undefined;
    const registry = url ?? settings[`${scope}:registry`] ?? registryFetch.pickRegistry("any", settings);
    this.url = withoutCredentials(String(registry)).replace(/\/*$/, "/");
    this.#options = {
      ...settings,
      registry: String(registry),
      timeout: 60_000,
      fetchRetryMintimeout: 300,
      fetchRetryFactor: 4,
      userAgent: "skillcell",
    };
    this.#signal = signal;
  }

  async request(path: string, what: string, more: registryFetch.Options = {}, maxBytes = 128 * MB): Promise<Buffer> {
    try {
      // Registries shed load with 429 and 5xx, so reads are retried. An upload is not, because it may have succeeded.
      const { body } = await registryFetch(path, {
        ...this.#options,
        fetchRetries: more.method ? 0 : 2,
        ...more,
        signal: this.#signal,
      });
      return await readBody(body, maxBytes, what);
    } catch (error) {
      this.#signal.throwIfAborted();
      if (error instanceof SkillcellError) throw error;
      if (systemCode(error) === "EOTP") {
        throw new SkillcellError("unauthenticated", `${this.url} wants a one-time password.`, {
          hint: "Add `--otp <code>`.",
        });
      }
      const { statusCode, body } = error as { statusCode?: keyof typeof CODES; body?: { error?: string } };
      const code = (statusCode && CODES[statusCode]) || "unavailable";
      const reason = statusCode ? `${body?.error ?? "it refused"} (status ${statusCode})` : messageOf(error);
      const login = `log in with \`npm login --registry ${this.url}\``;
      throw new SkillcellError(code, `The request for \`${what}\` to ${this.url} failed: ${reason}.`, {
        hint: statusCode ? `Check the name, and ${login}.` : "Check the network and your npm settings.",
        retryable: code === "unavailable",
      });
    }
  }

  async packument(name: string): Promise<Packument> {
    const found = parseResponse(await this.request(name.replace("/", "%2f"), name), this.url);
    return { ...found, versions: isRecord(found.versions) ? (found.versions as Packument["versions"]) : {} };
  }

  async open(source: Source, known?: Packument, maxBytes = MAX_ARCHIVE_BYTES): Promise<Tree> {
    const { location: name, ref = "latest", release = ref } = source;
    const packument = known ?? (await this.packument(name));
    const { version, dist: { tarball = "", integrity, shasum } = {} } = pick(name, packument, release);
    const label = `${name}@${version}`;
    const archive = await this.request(tarball, label, {}, maxBytes);
    const sums = checksumsOf(archive);
    if (integrity?.includes("sha512-") ? !integrity.includes(sums.integrity) : shasum !== sums.shasum) {
      throw new SkillcellError("integrity", `The archive of \`${label}\` does not match the registry's checksum.`, {
        hint: "Try again. If it fails again, tell the registry's operator.",
      });
    }
    const publisher = { ...source, registry: this.url };
    const releasedAt = async () => Date.parse(String(packument.time?.[version]));
    return { ...(await unpack(archive, label)), source: { ...source, release: version }, publisher, releasedAt };
  }

  /** Opens the newest version in range that was published by a time, or the newest of all if none was. */
  async openBefore(source: Source, time: number): Promise<Tree> {
    const { location: name, ref = "latest" } = source;
    const packument = await this.packument(name);
    let release = source.release;
    try {
      release ??= (pickManifest({ ...packument, name }, ref, { before: new Date(time).toISOString() }) as Release)
        .version;
    } catch (error) {
      if (!["ETARGET", "ENOVERSIONS"].includes(systemCode(error) ?? "")) throw error;
    }
    return this.open({ ...source, release }, packument);
  }
}

function pick(name: string, packument: Packument, range: string): Release {
  try {
    return pickManifest({ ...packument, name }, range) as Release;
  } catch {
    const versions = Object.keys(packument.versions).slice(-10).join(", ");
    throw new SkillcellError("not_found", `No version of \`${name}\` matches \`${range}\`.`, {
      hint: versions && `Its last versions are ${versions}.`,
    });
  }
}
