import type { Rule } from "./rule.js";
import { anyShell, frontMatterHooks, inlineCommands, pluginManifest } from "./rules/agent-features.js";
import { binaryFile, compiledPython } from "./rules/binaries.js";
import { credentialPaths, outsidePaths, pipedDownloads } from "./rules/commands.js";
import { encodedPayloads } from "./rules/encoded.js";
import { directionOverrides, invisibleText } from "./rules/invisible.js";
import { commentInstructions, missingLinks } from "./rules/markdown.js";

/** Every rule, by the name that reports show and `--accept` takes. A blocking rule finds what acts outside any jail. */
export const RULES = {
  "invisible-text": {
    severity: "blocking",
    summary: "Text that a model reads and a person cannot see.",
    inText: invisibleText,
  },
  "direction-override": {
    severity: "blocking",
    summary: "Characters that show text in another order than it is read.",
    inText: directionOverrides,
  },
  "front-matter-hooks": {
    severity: "blocking",
    summary: "Hooks in front matter, which an agent runs outside any jail.",
    inText: frontMatterHooks,
  },
  "inline-command": {
    severity: "blocking",
    summary: "A command that an agent runs as it loads the skill, outside any jail.",
    inText: inlineCommands,
  },
  "agent-plugin": {
    severity: "blocking",
    summary: "A plugin's manifest, through which an agent starts hooks and servers outside any jail.",
    inFile: pluginManifest,
  },
  "unrestricted-shell": {
    severity: "warning",
    summary: "Allowed tools that let an agent run any command without asking.",
    inText: anyShell,
  },
  "piped-download": {
    severity: "warning",
    summary: "A download that goes straight to a shell or an interpreter.",
    inText: pipedDownloads,
  },
  "comment-instructions": {
    severity: "warning",
    summary: "Instructions in a comment, which rendered Markdown does not show.",
    inText: commentInstructions,
  },
  "encoded-payload": {
    severity: "warning",
    summary: "Encoded text or code, or a command that decodes something and runs it.",
    inText: encodedPayloads,
  },
  "binary-file": {
    severity: "warning",
    summary: "A program, an archive or other binary data, which the review cannot read.",
    inFile: binaryFile,
  },
  "compiled-python": {
    severity: "warning",
    summary: "Compiled Python, which may differ from any source beside it.",
    inFile: compiledPython,
  },
  "credential-path": { severity: "warning", summary: "A path to keys, tokens or passwords.", inText: credentialPaths },
  "outside-path": {
    severity: "warning",
    summary: "A path to the user's or the system's settings, or one that climbs out of the project.",
    inText: outsidePaths,
  },
  "missing-file": {
    severity: "warning",
    summary: "A link to a file that the skill does not ship, and that the review therefore did not read.",
    inText: missingLinks,
  },
  script: { severity: "note", summary: "A file of code that the skill ships." },
  host: { severity: "note", summary: "A host that a script may connect to." },
  variable: { severity: "note", summary: "An environment variable that a script reads." },
  program: { severity: "note", summary: "A program that a script starts." },
} satisfies Record<string, Rule>;

export type RuleName = keyof typeof RULES;
