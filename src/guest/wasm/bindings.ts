import type { Instantiate } from "./serve.js";
import type { ComponentImports } from "./wasip2/imports.js";

/** What the script of a transpiled component exports. */
type MakeComponent<Exports> = (
  moduleNamed: (name: string) => WebAssembly.Module | undefined,
  imports: ComponentImports,
  instantiate?: Instantiate,
) => Exports | Promise<Exports>;

export async function importBindings<Exports>(script = ""): Promise<MakeComponent<Exports>> {
  const url = URL.createObjectURL(new Blob([script], { type: "text/javascript" }));
  return ((await import(url)) as { instantiate: MakeComponent<Exports> }).instantiate;
}
