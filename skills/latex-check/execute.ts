import type { Context } from "skillcell";
import { bibliographyNames, citedKeys, compare, entriesIn, itemsIn } from "./citations.js";
import { type Compilation, compile, skipped } from "./compile.js";
import { type Complexity, complexityOf } from "./formulas.js";
import { besidePaper, readNamed, readSources, readText } from "./sources.js";

interface Input {
  paperPath: string;
  refsPath?: string;
  compile: boolean;
}

interface Output {
  uncitedReferences: string[];
  missingCitations: string[];
  formulaComplexity: Complexity;
  compilation: Compilation;
  warnings: string[];
}

export async function execute(input: Input, context: Context): Promise<Output> {
  const { paperPath, refsPath } = input;
  const warnings: string[] = [];
  const sources = await readSources(paperPath, context, warnings);
  const text = sources.map((source) => source.text).join("\n");
  const bibs = refsPath ? [await readText(refsPath, context)] : [];
  for (const name of new Set(refsPath ? [] : bibliographyNames(text)))
    bibs.push(await readNamed(besidePaper(paperPath, name), context, warnings));
  return {
    ...compare(citedKeys(text), [...bibs.flatMap(entriesIn), ...itemsIn(text)], warnings),
    formulaComplexity: complexityOf(sources),
    compilation: input.compile ? await compile(paperPath, text, context) : skipped("`compile` is false."),
    warnings,
  };
}
