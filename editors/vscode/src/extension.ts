import { commands, EventEmitter, type ExtensionContext, languages, type Uri, workspace } from "vscode";
import { Checker } from "./checker.js";
import { stopAll } from "./command-line.js";
import { completion } from "./completion.js";
import { approve } from "./consent.js";
import { execute } from "./execute.js";
import { lenses, MAYBE_MANIFESTS } from "./manifests.js";
import { registerMcp } from "./mcp.js";
import { log, showFailure } from "./messages.js";
import { previewMarkdown } from "./preview.js";
import { Results } from "./results.js";
import { runSkill, testSkill } from "./running.js";
import { fileSubject, type Subject, selectionSubject } from "./subject.js";
import { pickSkill, saved, type Target } from "./target.js";
import { SkillTree } from "./tree.js";

/*
 * The extension imports nothing from Skillcell. For everything that it does, it starts the `skillcell` command through
 * `command-line.ts`, and reads the JSON output that `answers.ts` describes. This file registers the commands and
 * providers.
 */

/** Registers a command that a person runs, and shows its failure in a notification. */
function command<Argument>(name: string, work: (argument?: Argument) => unknown) {
  return commands.registerCommand(`skillcell.${name}`, async (argument?: Argument) => {
    try {
      await work(argument);
    } catch (error) {
      void showFailure(error);
    }
  });
}

export function activate({ subscriptions }: ExtensionContext): void {
  const [tree, checker, results] = [new SkillTree(), new Checker(), new Results()];
  const changed = new EventEmitter<void>();
  const refresh = () => {
    tree.refresh();
    checker.checkAll();
    changed.fire();
  };
  const runOn = async (subject: Subject) => runSkill(results, await pickSkill(subject.uri), { subject });
  subscriptions.push(
    ...[tree, checker, results, changed, log, { dispose: stopAll }],
    commands.registerCommand("skillcell.execute", execute),
    command<Target>("run", async (target) => runSkill(results, await saved(target))),
    command<Target>("debug", async (target) => runSkill(results, await saved(target), { isDebugged: true })),
    command<Target>("test", async (target) => testSkill(results, await saved(target))),
    command<Target>("approve", async (target) => approve(await saved(target))),
    command("runOnSelection", () => runOn(selectionSubject())),
    command<Uri>("runOnFile", async (uri) => runOn(await fileSubject(uri))),
    command("previewMarkdown", previewMarkdown),
    command("clearFindings", () => results.clearFindings()),
    command("refresh", refresh),
    languages.registerCompletionItemProvider(MAYBE_MANIFESTS, completion, "."),
    languages.registerCodeLensProvider(MAYBE_MANIFESTS, { ...lenses, onDidChangeCodeLenses: changed.event }),
    registerMcp(changed.event),
    workspace.onDidGrantWorkspaceTrust(refresh),
    workspace.onDidChangeWorkspaceFolders(refresh),
    workspace.onDidChangeConfiguration((event) => event.affectsConfiguration("skillcell") && refresh()),
  );
  checker.checkAll();
}
