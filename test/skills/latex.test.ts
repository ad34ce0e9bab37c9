import { expect, test } from "vitest";
import { needs, REAL } from "../support/processes.js";
import { World } from "../support/world.js";

const tex = String.raw;
const paper = (body) => `\\documentclass{article}\n\\begin{document}\n${body}\n\\end{document}\n`;
const book = (key, more = "") =>
  `@book{${key}, author = {A. Writer}, title = {T}, publisher = {P}, year = 2000${more}}\n`;
const check = (world, input = {}) =>
  world.output("latex-check", { paperPath: "paper.tex", compile: false, ...input }, { yes: true });

test("citations are found in every form and included file, and not in comments or verbatim text", async () => {
  const world = new World({
    "paper.tex": `${paper(tex`\citep[see][p.~2]{a, b} 5\% \textcite*{c} \cites[1]{d}[2]{lost} \citestyle{plain}
      \input{parts/one} \include{gone} % \cite{in-comment}
      \verb|\cite{in-verb}| \begin{verbatim}\cite{in-block}\end{verbatim} \newcommand{\see}[1]{\cite{#1}}`)}\\cite{after}`,
    "parts/one.tex": "\ufeff\\cite{e,%\r\n  child}\r\n\\input{./paper}",
    "refs.bib": `@string{x = "y"}\n@comment{${book("hidden")}}\n% ${book("off")}${["a", "b", "c", "d", "e", "e", "in-comment", "parent"].map((key) => book(key)).join("")}${book("child", ", crossref = {parent}, note = {me@host{x,}}")}`,
  });
  expect(await check(world, { refsPath: "refs.bib" })).toMatchObject({
    uncitedReferences: ["in-comment"],
    missingCitations: ["lost"],
    warnings: ["`gone.tex` was not read: it does not exist.", "The key `e` is defined twice."],
  });
  expect((await world.error("latex-check", { paperPath: "paper.tex", refsPath: "no.bib" }, { yes: true })).code).toBe(
    "not_found",
  );
});

test("without `refsPath` the paper's own bibliographies count, and `\\nocite{*}` cites all", async () => {
  const world = new World({
    "in/paper.tex": paper(tex`\nocite{*} \cite{a,b,c} \bibliography{../refs} \bibitem[B]{b} Text`),
    "refs.bib": book("a") + book("z"),
  });
  expect(await check(world, { paperPath: "in/paper.tex" })).toMatchObject({
    uncitedReferences: [],
    missingCitations: ["c"],
    warnings: [],
  });
});

test("formulas are scored by the stated method", async () => {
  const body = tex`It costs \$5 or \$6.\\[2pt] $x$ and \(a + b\)
\begin{equation}\label{e} \frac{1}{\sqrt{x^2}} \end{equation}`;
  expect((await check(new World({ "paper.tex": paper(body) }))).formulaComplexity).toEqual({
    score: 4,
    method: expect.stringContaining("mean"),
    count: 3,
    hardest: [
      { file: "paper.tex", line: 4, formula: tex`\label{e} \frac{1}{\sqrt{x^2}}`, score: 3 + 3 + 1 + 2 * 2 },
      { file: "paper.tex", line: 3, formula: "a + b", score: 1 },
      { file: "paper.tex", line: 3, formula: "x", score: 0 },
    ],
  });
});

test("without `latexmk` the rest is still checked", async () => {
  const world = new World({ "paper.tex": paper(tex`\cite{a}`) });
  const { output } = await world.json(["run", "latex-check", "--yes", "paper.tex"], { env: { PATH: world.user } });
  expect(output).toMatchObject({
    missingCitations: ["a"],
    compilation: { status: "skipped", reason: "`latexmk` is not installed." },
  });
});

test("a sound paper compiles, leaves nothing, and its `latexmkrc` is not run", REAL, async (context) => {
  for (const program of ["bwrap", "latexmk"]) needs(context, program);
  const world = new World({
    "my paper/paper.tex": paper(tex`\include{parts/one} \bibliographystyle{plain} \bibliography{refs}`),
    "my paper/parts/one.tex": tex`\cite{a} $x^2$`,
    "my paper/refs.bib": book("a"),
    latexmkrc: "die;",
  });
  const before = world.tree();
  const { compilation } = await check(world, { paperPath: "my paper/paper.tex", compile: true });
  expect([compilation, world.tree()]).toEqual([{ status: "passed", errors: [] }, before]);
});

test.for([
  [tex`\input{part}`, { file: "part.tex", line: 2, message: tex`Undefined control sequence. \oops` }, "not defined"],
  ["a & b", { file: "paper.tex", line: 3 }, "outside a table"],
  [tex`\input{gone}`, { message: "LaTeX Error: File `gone.tex' not found." }, "was not found"],
  [tex`\cite{a} \bibliographystyle{plain} \bibliography{refs}`, { file: "refs.bib", line: 1 }, "BibTeX cannot read"],
])("the error in `%s` is placed and explained", REAL, async ([body, error, words], context) => {
  for (const program of ["bwrap", "latexmk"]) needs(context, program);
  const world = new World({
    "paper.tex": paper(body),
    "part.tex": "Text\nand \\oops more",
    "refs.bib": "@book{a, title = {T} year = 1}\n",
  });
  expect((await check(world, { compile: true })).compilation).toMatchObject({
    status: "failed",
    errors: [{ ...error, explanation: expect.stringContaining(words) }],
  });
});
