import { join } from "node:path";
import type { JsonSchema } from "../contract/contract.js";
import { type Path, SourceDocument } from "../contract/document.js";
import { isRecord } from "../contract/json.js";
import type { Problem } from "../contract/problem.js";
import { findInvalidDefaults } from "../contract/schema-defaults.js";
import type { SkillFiles } from "./skill-files.js";

const SCHEMA_KEY = /^(?:in|out)put(?:_schema|Schema)?$/;

/**
 * Warns of defaults that fail their own schemas, in a manifest that loads. This compiles schemas, so it is too slow for
 * a listing.
 */
export function defaultWarnings({ folder, manifest }: SkillFiles): Problem[] {
  if (!manifest) return [];
  const document = new SourceDocument(join(folder, manifest.name), manifest.text, { errors: [], warnings: [] });
  const top = isRecord(document.value) ? document.value : {};
  const actions = Object.entries(isRecord(top.actions) ? top.actions : {});
  const sections: [Path, unknown][] = [
    [[], top],
    ...actions.map(([name, keys]): [Path, unknown] => [["actions", name], keys]),
  ];
  for (const [place, keys] of sections) {
    for (const [key, schema] of Object.entries(isRecord(keys) ? keys : {})) {
      if (!SCHEMA_KEY.test(key) || !isRecord(schema)) continue;
      for (const { path, message } of findInvalidDefaults(schema as JsonSchema)) {
        document.warn(
          [...place, key, ...path, "default"],
          `The default of \`${[key, ...path].join(".")}\` does not fit its own schema: ${message}.`,
          "Change the default or the schema. An input that falls back on this default is refused.",
        );
      }
    }
  }
  return document.findings.warnings;
}
