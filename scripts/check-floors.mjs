import { readdirSync, readFileSync } from "node:fs";
import { join, posix } from "node:path";
import ts from "typescript";

/** A folder imports only from the floors below its own. */
const FLOORS = [
  ["contract"],
  ["disk", "template"],
  ["manifest", "policy", "sandbox", "database"],
  ["capabilities", "workflow", "packages", "history"],
  ["runners", "catalog"],
  ["runtime", "authoring"],
  ["server", "mcp", "cluster", "adapters", "testing"],
  ["cli", "index.ts"],
];
/** All that the code within a sandbox shares with the host. */
const SHARED = /^contract\/(?:messages|frames|json|context|errors|result|wasm)\.js$/;
const INPUT_AND_OUTPUT = /^node:(?:fs|net|http|https|dns|child_process|os)\b/;

const floorOf = (folder) => FLOORS.findIndex((floor) => floor.includes(folder));

function faultOf(file, specifier) {
  const [from] = file.split("/");
  if (!specifier.startsWith(".")) {
    if (from === "guest" && specifier.startsWith("node:")) return "a sandbox has none of the host's modules";
    return floorOf(from) === 0 && INPUT_AND_OUTPUT.test(specifier) ? "the lowest floor does no I/O" : undefined;
  }
  const target = posix.join(posix.dirname(file), specifier);
  const [to] = target.split("/");
  if (to === from || (from === "guest-node" && to === "guest")) return undefined;
  if (from.startsWith("guest")) return SHARED.test(target) ? undefined : "the guest shares only messages with the host";
  return floorOf(to) >= 0 && floorOf(to) < floorOf(from) ? undefined : `\`${to}\` is not on a floor below \`${from}\``;
}

const root = process.argv[2] ?? "src";
const files = readdirSync(root, { recursive: true }).filter((name) => name.endsWith(".ts"));
for (const file of files.map((name) => name.replaceAll("\\", "/"))) {
  for (const { fileName } of ts.preProcessFile(readFileSync(join(root, file), "utf8")).importedFiles) {
    const fault = faultOf(file, fileName);
    if (!fault) continue;
    console.error(`${root}/${file} may not import ${fileName}: ${fault}.`);
    process.exitCode = 1;
  }
}
