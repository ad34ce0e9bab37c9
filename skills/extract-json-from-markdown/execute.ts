import { JsonError, markdownIt, type Parsed, parseJson } from "./libraries.js";

interface Candidate {
  text: string;
  line: number;
  isLabelled: boolean;
}

interface Output extends Parsed {
  blocks: (Parsed & { line: number })[];
  problems: { line: number; message: string }[];
}

const JSON_LABEL = /^\s*json[c5]?(?![\w-])/i;
const JSON_START = /^\s*(?:[[{]|\/[/*])/;

const parser = markdownIt("commonmark", { html: false });
parser.core.ruler.enableOnly(["normalize", "block"]);

function candidatesIn(markdown: string): Candidate[] {
  const fences = parser.parse(markdown, {}).filter(({ type }) => type === "fence");
  if (fences.length === 0) return JSON_START.test(markdown) ? [{ text: markdown, line: 1, isLabelled: false }] : [];
  return fences
    .filter(({ info, content }) => JSON_LABEL.test(info) || (info.trim() === "" && JSON_START.test(content)))
    .map(({ info, content, map }) => ({ text: content, line: (map?.[0] ?? 0) + 2, isLabelled: JSON_LABEL.test(info) }));
}

function attempt({ text, line }: Candidate): Parsed | JsonError {
  try {
    return parseJson(text, { lenient: true, firstLine: line });
  } catch (error) {
    if (error instanceof JsonError) return error;
    throw error;
  }
}

export function execute({ markdown }: { markdown: string }): Output {
  const tried = candidatesIn(markdown.replace(/^\ufeff/, "")).map((each) => ({ ...each, result: attempt(each) }));
  const blocks = tried.flatMap(({ line, result }) => (result instanceof JsonError ? [] : [{ line, ...result }]));
  const labelled = tried.filter(({ isLabelled }) => isLabelled).map(({ result }) => result);
  const errors = labelled.filter((result) => result instanceof JsonError);
  const choices = labelled.length > 0 ? labelled : tried.map(({ result }) => result);
  const first = choices.find((result): result is Parsed => !(result instanceof JsonError));
  if (first)
    return { ...first, blocks, problems: errors.map(({ details, message }) => ({ line: details.line, message })) };
  throw (
    errors[0] ??
    Object.assign(new Error("The Markdown holds no JSON."), {
      type: "no_json",
      hint: "Put the JSON in a fenced code block that is labelled `json`.",
    })
  );
}
