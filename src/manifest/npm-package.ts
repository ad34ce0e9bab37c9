import { posix } from "node:path";
import { isRecord, tryParse } from "../contract/json.js";

/** What a package's `bin` printed when it was probed. */
export interface Probed {
  /** The contract that it printed. */
  printed: Record<string, unknown>;
  /** The arguments of a call, as templates. */
  arguments: (string | string[])[];
}

/** A package with no manifest, whose one `bin` may print its contract. */
export interface NpmPackage {
  name: string;
  bin: string;
  version?: string;
  description?: string;
  dependencies: Record<string, string>;
  probed?: Probed;
}

const PRINTED_KEYS = /^(?:name|version|description|permissions|limits|(?:in|out)put(?:_schema|Schema)?)$/;

/** Returns `undefined` for a `package.json` that names no program. */
export function readPackage(text: string): NpmPackage | undefined {
  const value = tryParse(text);
  if (!isRecord(value) || typeof value.name !== "string") return undefined;
  const name = value.name.replace(/^@[^/]+\//, "");
  const bin = isRecord(value.bin) ? (value.bin[name] ?? Object.values(value.bin)[0]) : value.bin;
  if (typeof bin !== "string") return undefined;
  const textOf = (given: unknown) => (typeof given === "string" ? given : undefined);
  const dependencies = isRecord(value.dependencies) ? (value.dependencies as Record<string, string>) : {};
  return {
    name,
    bin: posix.normalize(bin),
    version: textOf(value.version),
    description: textOf(value.description),
    dependencies,
  };
}

/** Writes the package as a manifest, so that the usual parser checks all that it printed. */
export function manifestOf({ name, version, description, dependencies, probed }: NpmPackage): string {
  const printed = Object.entries(probed?.printed ?? {}).filter(([key]) => PRINTED_KEYS.test(key));
  const said = printed.map(([key, value]) => [key, key === "name" ? String(value).replace(/^@[^/]+\//, "") : value]);
  return JSON.stringify(
    { name, version, description, ...Object.fromEntries(said), entry: "bin.js", dependencies },
    null,
    2,
  );
}
