/* Runs each bundled skill that uses a model against the one in your configuration, at your cost. */
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { parseArgs } from "node:util";
import { createRuntime } from "../dist/index.js";

const FILES = {
  "Card.tsx": `export function Card({ user }) {
  return (
    <div>
      <img src={user.photo} />
      <p dangerouslySetInnerHTML={{ __html: user.bio }} />
    </div>
  );
}
`,
  "app.log": `${"INFO request served\n".repeat(5000)}ERROR write failed: no space left on device\n`,
  "price.ts": "export const VAT_PERCENT = 23;\n",
};
const ARTICLE =
  "The town of Eldmoor opened a bridge in May. It took three years to build, and halves the way to the port.";

const { values } = parseArgs({ options: { model: { type: "string" }, config: { type: "string" } } });
const workspace = mkdtempSync(join(tmpdir(), "skillcell-real-model-"));
process.on("exit", () => rmSync(workspace, { recursive: true, force: true }));
for (const [name, text] of Object.entries(FILES)) writeFileSync(join(workspace, name), text);
const runtime = await createRuntime({ workspace, config: values.config });

/** Runs one skill. `isRight` looks for a fact that only a model that did the work would return. */
async function check(skill, input, isRight) {
  const { ok, output, error, run } = await runtime.run(skill, input, { yes: true, model: values.model });
  const passed = ok && isRight(output);
  const said = ok ? JSON.stringify(output) : `${error.message} [${error.code}]\n${error.hint}`;
  console.log(`${passed ? "ok    " : "FAILED"}  ${skill} (${Math.round(run.durationMs)} ms, run ${run.id})\n${said}\n`);
  if (!passed) process.exitCode = 1;
  return output;
}

const review = await check("frontend-review", { file_path: "Card.tsx" }, ({ issues }) =>
  issues.some(({ line }) => line === 4 || line === 5),
);
if (review)
  await check("frontend-fix", review, () => readFileSync(join(workspace, "Card.tsx"), "utf8") !== FILES["Card.tsx"]);
await check("analyze-logs", { file_path: "app.log" }, ({ errors }) => /space/i.test(JSON.stringify(errors)));
await check("code-assistant", { prompt: "What is the VAT rate?", files: ["price.ts"] }, ({ answer }) =>
  answer.includes("23"),
);
await check("summarize-content", { content: ARTICLE }, ({ summary }) => /bridge/i.test(summary));
await runtime.close();
