import { searchRegistry } from "../../install/search.js";
import { signersInWords } from "../../packages/signing/signers.js";
import { registryUrl } from "../../packages/sources/address.js";
import type { Invocation, Report } from "../command.js";
import { fitToTerminal, say, table } from "../terminal.js";

/** The value of `--registry` is optional, so a following word that is not a URL belongs to the query. */
export async function searchInRegistry(
  { host, args, signal }: Invocation<object>,
  given: string | true,
): Promise<Report> {
  const url = given !== true && given.includes("://") ? registryUrl(given) : undefined;
  const words = given === true || url ? args : [given, ...args];
  const found = await searchRegistry(host.home, url, words, { signal, warn: (message) => say(message, "warning") });
  const rows = found.skills.map((skill) => [
    `npm:${skill.package}`,
    skill.version,
    skill.permissions.join(", ") || "none",
    signersInWords(skill.signers),
    skill.compatible ? "yes" : "no",
    skill.description,
  ]);
  const text = fitToTerminal(
    table([["SOURCE", "VERSION", "PERMISSIONS", "SIGNER", "COMPATIBLE", "DESCRIPTION"], ...rows]),
  );
  return { data: found, text: rows.length > 0 ? text : `No skill at ${found.registry} matches.` };
}
