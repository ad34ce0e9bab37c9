const EXPLANATIONS: [message: RegExp, explanation: string][] = [
  [/Undefined control sequence/, "This command is not defined. Check its spelling, or load the package that has it."],
  [
    /Missing \$ inserted/,
    "A math symbol such as `_` or `^` is outside math, or a `$` is not closed. In text, write `\\_`.",
  ],
  [/File `.*\.(?:sty|cls)' not found/, "This package or class is not installed. Check its name, or install it."],
  [
    /File `.*' not found|couldn't open/,
    "This file was not found. A path starts at the main file's folder, and must be granted.",
  ],
  [/Environment .* undefined/, "This environment is not defined. Check its spelling, or load the package that has it."],
  [/\\begin\{.*ended by/, "An `\\end` does not match the last open `\\begin`."],
  [/Missing \\begin\{document\}/, "There is text before `\\begin{document}`, or this is not the main file."],
  [
    /Too many \}|Extra \}|Missing [{}] inserted|ended (?:while scanning|before)/,
    "The braces do not pair up, here or above.",
  ],
  [/Misplaced alignment tab/, "An `&` is outside a table. In text, write `\\&`."],
  [/Extra alignment tab/, "A row has more cells than the table has columns, or the row before lacks its `\\\\`."],
  [/Double (?:sub|super)script/, "Two scripts follow each other. Group them with braces, as in `x^{a^b}`."],
  [/Missing \\right|Extra \\right/, "Each `\\left` needs a `\\right` in the same line of the formula."],
  [/Missing number|Illegal unit/, "A number or a length, such as `2cm`, is needed here."],
  [
    /Unicode character|Invalid UTF-8/,
    "pdfLaTeX cannot set this character. Write it as a command, and save the file as UTF-8.",
  ],
  [/already defined/, "This name is taken. Choose another, or use `\\renewcommand`."],
  [/no line here to end/, "A `\\\\` follows no text. Use a blank line or `\\vspace`."],
  [/perhaps a missing \\item/, "A list has text before its first `\\item`, or has no item."],
  [/Option clash/, "A package is loaded twice with different options. Load it once, with all of them."],
  [/shell.escape/, "A package wants to run a program, which this check never allows."],
  [
    /I was expecting|Repeated entry|Illegal end of database/,
    "BibTeX cannot read this entry. Check its key, commas and braces.",
  ],
  [/Emergency stop/, "TeX could not go on. Often `\\end{document}` is missing."],
];

export function explain(message: string): string {
  const known = EXPLANATIONS.find(([pattern]) => pattern.test(message));
  return known?.[1] ?? "This is not a common error. Fix those above it first, since one error often causes more.";
}
