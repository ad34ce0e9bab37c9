export type Graph = Map<string, string[]>;

/** Walks depth first from `start`, and returns the newly reached files in post-order. */
function finishing(graph: Graph, start: string, seen: Set<string>): string[] {
  const finished: string[] = [];
  const path: [string, Iterator<string>][] = [];
  const enter = (file: string) => {
    if (!seen.has(file)) path.push([file, (graph.get(file) ?? []).values()]);
    seen.add(file);
  };
  enter(start);
  for (let top = path.at(-1); top; top = path.at(-1)) {
    const next = top[1].next();
    if (!next.done) enter(next.value);
    else finished.push(path.pop()?.[0] as string);
  }
  return finished;
}

/** The strongly connected components that hold a cycle, by Kosaraju's two walks. */
export function cyclesOf(graph: Graph): string[][] {
  const reversed: Graph = new Map(Array.from(graph.keys(), (file) => [file, []]));
  for (const [file, imported] of graph) for (const other of imported) reversed.get(other)?.push(file);
  const [first, second] = [new Set<string>(), new Set<string>()];
  return [...graph.keys()]
    .flatMap((file) => finishing(graph, file, first))
    .reverse()
    .map((file) => finishing(reversed, file, second).sort())
    .filter(([file, other]) => other !== undefined || (file !== undefined && graph.get(file)?.includes(file)))
    .sort();
}
