import type { Context } from "skillcell";
import { Aliases } from "./aliases.js";
import { cyclesOf, type Graph } from "./cycles.js";
import { importsOf } from "./imports.js";
import { filesUnder, init } from "./libraries.js";

const EXTENSIONS = ["ts", "tsx", "js", "jsx", "mts", "mjs", "cts", "cjs"];

/**
 * Resolves an import as bundlers and TypeScript do: the file itself, its source, with an extension, or a folder's
 * index.
 */
function resolve(from: string, specifier: string, graph: Graph): string | undefined {
  const parts = from.split("/").slice(0, -1);
  for (const part of specifier.replace(/[?#].*/, "").split("/")) {
    if (part === ".." && parts.pop() === undefined) return undefined;
    if (!["", ".", ".."].includes(part)) parts.push(part);
  }
  const path = parts.join("/");
  const index = [...parts, "index"].join("/");
  const stems = /(?:^|\/)\.{0,2}$/.test(specifier) ? [index] : [path, index];
  const candidates = [
    ...[path, path.replace(/\.([cm]?)js(x?)$/, ".$1ts$2"), path.replace(/\.js$/, ".tsx")],
    ...stems.flatMap((stem) => EXTENSIONS.map((extension) => `${stem}.${extension}`)),
  ];
  return candidates.find((candidate) => graph.has(candidate));
}

function mermaidOf(graph: Graph, cycles: string[][]): string {
  const ids = new Map(Array.from(graph.keys(), (file, at) => [file, `n${at}`]));
  const cycleOf = new Map(cycles.flatMap((cycle) => cycle.map((file) => [file, cycle] as const)));
  const label = (file: string) => file.replace(/[^\p{L}\p{N} ./_-]/gu, (each) => `#${each.codePointAt(0)};`);
  const arrow = (from: string, to: string) =>
    cycleOf.has(from) && cycleOf.get(from) === cycleOf.get(to) ? "==>" : "-->";
  const nodes = Array.from(ids, ([file, id]) => `  ${id}["${label(file)}"]`);
  const edges = [...graph].flatMap(([from, all]) =>
    all.map((to) => `  ${ids.get(from)} ${arrow(from, to)} ${ids.get(to)}`),
  );
  return `${["flowchart LR", ...nodes, ...edges].join("\n")}\n`;
}

async function sourceOf(path: string, context: Context): Promise<string | undefined> {
  try {
    return new TextDecoder().decode(await context.fs.readFile(path));
  } catch (error) {
    if (["not_found", "permission_denied"].includes(String((error as { code?: string }).code))) return undefined;
    throw error;
  }
}

export async function execute({ path, types }: { path: string; types: boolean }, context: Context): Promise<object> {
  if ((await context.fs.stat(path)).type !== "directory")
    throw Object.assign(new Error(`\`${path}\` is not a folder.`), { type: "not_a_folder" });
  await init();
  const found = await filesUnder(path, `**/*.{${EXTENSIONS}}`, context);
  const files = found.filter((file) => !/(?:^|\/)node_modules\//.test(file));
  const graph: Graph = new Map(files.map((file) => [file, []]));
  const aliases = new Aliases(path, (file) => sourceOf(file, context));
  const packages = new Set<string>();
  const unresolved: { file: string; specifier: string }[] = [];
  const partial: string[] = [];
  for (const [at, file] of files.entries()) {
    const source = await sourceOf(`${path}/${file}`, context);
    const { specifiers, isPartial } = importsOf(source ?? "", types);
    const imported = new Set<string>();
    for (const specifier of new Set(specifiers)) {
      const isRelative = /^\.\.?(?:\/|$)/.test(specifier);
      const [from, paths] = isRelative ? [file, [specifier]] : ["", await aliases.pathsFor(file, specifier)];
      const target = paths.map((each) => resolve(from, each, graph)).find((each) => each !== undefined);
      const name = /^(?:@[\w.-]+\/)?\w[\w.:-]*(?=\/|$)/.exec(specifier)?.[0];
      if (target !== undefined) imported.add(target);
      else if (name && !specifier.includes("://")) packages.add(name);
      else unresolved.push({ file, specifier });
    }
    graph.set(file, [...imported].sort());
    if (isPartial || source === undefined) partial.push(file);
    context.progress(at + 1, files.length);
  }
  const cycles = cyclesOf(graph);
  return { graph, cycles, packages: [...packages].sort(), unresolved, partial, mermaid: mermaidOf(graph, cycles) };
}
