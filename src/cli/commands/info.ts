import { countScripts } from "../../catalog/listing.js";
import { shellWord } from "../../contract/shell-word.js";
import { formatShare } from "../../contract/units.js";
import { approvalStatusOf, describeContract, describeScripts } from "../../inspect/describe.js";
import { signersInWords } from "../../packages/signing/signers.js";
import { targetOf } from "../../resolution/resolver.js";
import type { Command } from "../command.js";
import { fetchedReference } from "../install/package-reference.js";
import { actionsHelp, fieldsHelp } from "../run/skill-help.js";
import { oneLine, sayProblem, table } from "../terminal.js";

export const info: Command<{ graph?: boolean }> = {
  name: "info",
  args: "<skill>",
  summary: "Show a skill's contract, what it could do, and whether it is approved.",
  flags: [{ usage: "--graph", help: "Print a workflow's steps as a Mermaid flowchart." }],
  async run(invocation) {
    const [typed = ""] = invocation.args;
    const reference = await fetchedReference(invocation, typed);
    const { setup, flags } = invocation;
    const resolution = await setup.resolver.resolve(reference);
    const { skill } = resolution;
    const action = resolution.actionName === undefined ? skill.contract.main : targetOf(resolution).action;
    if (flags.graph) {
      const mermaid = (await import("../../workflow/graph.js")).graphOf(targetOf(resolution).action, typed);
      return { data: { mermaid }, text: mermaid };
    }
    const verified = await setup.resolver.verify(resolution);
    const approval = await approvalStatusOf(setup, verified);
    const contract = describeContract(skill, action, setup);
    const warnings = [...skill.warnings, ...(await setup.catalog.hidingWarnings(reference, skill))];
    const canary = skill.installation?.canary;
    const scripts = verified.scripts.length > 0 ? verified.scripts : undefined;
    const sidecar = skill.sidecar?.hash && skill.sidecar.path;
    const { permissions, limits } = describeScripts(verified, resolution.actionName, setup) ?? contract;
    const facts = [
      ["Kind", contract.kind],
      ["Folder", `${skill.path} (${skill.scope})`],
      ["Source", skill.installation?.source ?? ""],
      ["Digest", verified.snapshot.digest],
      ["Signer", skill.scope === "bundled" ? "" : signersInWords(verified.signers)],
      ["Canary", canary ? `${canary.version} takes ${formatShare(canary.share)} of calls` : ""],
      [
        "Scripts",
        scripts ? `${countScripts(scripts)}, run by \`skillcell exec ${shellWord(typed)} -- <command>\`` : "",
      ],
      ["Contract", sidecar ?? ""],
      ["Permissions", permissions?.join(", ") ?? ""],
      ["Allowed", approval.allow.join(", ")],
      ["Denied", approval.deny.join(", ")],
      [
        "Limits",
        Object.entries(limits ?? {})
          .map((limit) => limit.join(" "))
          .join(", "),
      ],
      ["Confirm", contract.confirm ? "a person confirms each call" : ""],
      ["Cache", contract.cache ?? ""],
      ["Approval", approval.state],
    ];
    const sections = [
      `${contract.name} ${contract.version}\n${contract.description}`.trim(),
      table(facts.filter(([, value]) => value !== "")),
      `It could:\n${approval.abilities.map((line) => `  ${oneLine(line)}`).join("\n") || "  only turn its input into output"}`,
      action && action.body.kind !== "instructions" && `Fields:\n${fieldsHelp(action)}`,
      contract.steps &&
        `Steps:\n${table(
          contract.steps.map(({ name, skill }) => [name, skill]),
          "  ",
        )}`,
      skill.contract.actions.length > 0 && `Actions:\n${actionsHelp(skill)}`,
    ];
    const remarks = () => {
      for (const warning of warnings) sayProblem("warning", warning);
    };
    return {
      data: {
        ...contract,
        permissions,
        limits,
        scripts,
        contractFile: sidecar,
        digest: verified.snapshot.digest,
        source: skill.installation?.source,
        signers: verified.signers,
        approval,
        warnings,
      },
      text: sections.filter(Boolean).join("\n\n"),
      remarks,
    };
  },
};
