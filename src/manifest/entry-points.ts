import type { Action, Contract } from "../contract/contract.js";
import type { SourceDocument } from "../contract/document.js";
import { nameProblem } from "../contract/reference.js";
import { readAction } from "./action.js";
import { blankAction } from "./blank-action.js";
import { inferBody, readBody } from "./body.js";
import { withPrompt } from "./prompt/read-prompt.js";
import { isOnlyShared, withRemote } from "./remote.js";
import { Section } from "./section.js";
import type { ManifestKeys } from "./shape.js";
import type { SkillFiles } from "./skill-files.js";
import { withStepPermissions } from "./workflow/steps.js";

const WHAT_RUNS = "Add `entry: execute.ts`, or one of `command`, `prompt`, `steps`, `url` and `mcp`.";

export function readEntryPoints(
  document: SourceDocument,
  keys: ManifestKeys,
  files: SkillFiles,
  description: string,
): Pick<Contract, "main" | "actions"> {
  const top = new Section(document, [], keys);
  const sections = Object.entries(keys.actions ?? {}).map(([name, own]) => {
    const section = new Section(document, ["actions", name], own);
    return { name: name.normalize("NFC"), section, body: readBody(section, keys.protocol) };
  });
  const needsBody = sections.length === 0 || sections.some(({ body }) => !body);
  const shared = readBody(top) ?? (needsBody ? inferBody(top, files.companions) : undefined);
  const instructions = blankAction(description, { kind: "instructions" });
  const base = readAction(top, shared ?? sections[0]?.body ?? instructions.body, instructions);

  if (sections.length === 0 && !shared) {
    if (!files.instructions && !keys.execution) top.error([], "The manifest does not say what to run.", WHAT_RUNS);
    return { main: { ...instructions, confirm: base.confirm, engines: base.engines }, actions: [] };
  }
  const actions = sections.map(({ name, section, body = shared }): Action => {
    const problem = nameProblem(name);
    if (problem)
      section.error([], `\`${name}\` cannot name an action: ${problem}.`, "Use letters, digits, `-` and `_`.");
    if (!body) section.error([], `The action \`${name}\` does not say what to run.`, WHAT_RUNS);
    const action = withRemote({ name, ...readAction(section, body ?? base.body, base) }, section, top);
    return withPrompt(action, [section, top], files, document.findings);
  });
  const hasMain = shared && !(actions.length > 0 && isOnlyShared(top));
  return {
    main: hasMain
      ? withStepPermissions(withPrompt(withRemote(base, top, top), [top], files, document.findings))
      : undefined,
    actions: actions.map(withStepPermissions),
  };
}
