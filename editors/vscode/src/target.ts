import { basename, dirname, join, sep } from "node:path";
import { type Uri, window, workspace } from "vscode";
import type { Help, Status } from "./answers.js";
import { ask, folderFor } from "./command-line.js";
import { dismissed, plain } from "./messages.js";

/** A skill's name or its manifest's path, and the workspace to run it in. Rows of the tree and lenses give one. */
export interface Target {
  folder: string;
  reference: string;
  /** Where the reference is a name, the path of its manifest. */
  manifest?: string;
}

export async function pickSkill(near?: Uri): Promise<Target> {
  const folder = folderFor(near);
  const items = ask<Status>({ folder, args: ["status"] }).then(({ skills }) =>
    skills
      .sort((a, b) => Number(b.scope === "workspace") - Number(a.scope === "workspace"))
      .map(({ name, description, scope, status, path, file }) => ({
        reference: name,
        manifest: join(path, file),
        label: plain(name),
        description: status === "ready" ? scope : `${scope}, ${status}`,
        detail: plain(description),
      })),
  );
  const { reference, manifest } =
    (await window.showQuickPick(items, { placeHolder: "Which skill?", matchOnDetail: true })) ?? dismissed();
  return { folder, reference, manifest };
}

/** The command reads the disk, so a manifest is saved first, with its folder if that is the skill's own. */
export async function saved(target: Target | undefined): Promise<Target> {
  if (!target) return saved(await pickSkill());
  const { reference, manifest = reference } = target;
  const inside = /^(?:skills?|manifest)\./i.test(basename(manifest)) ? dirname(manifest) + sep : undefined;
  const isPart = (file: string) => file === manifest || (inside !== undefined && file.startsWith(inside));
  await Promise.all(
    workspace.textDocuments.filter((each) => each.isDirty && isPart(each.fileName)).map((each) => each.save()),
  );
  return target;
}

/** The fields of a skill, or of the action that the person picks. */
export async function pickEntryPoint({ folder, reference }: Target): Promise<{ reference: string; help: Help }> {
  const helpFor = (named: string) => ask<Help>({ folder, args: ["run", "--help", "--", named] });
  const help = await helpFor(reference);
  const actions = Object.entries(help.actions).map(([name, { description }]) => ({
    label: plain(name),
    detail: plain(description),
    reference: `${reference}:${name}`,
  }));
  if (actions.length === 0) return { reference, help };
  const items = help.input ? [{ label: plain(help.name), reference }, ...actions] : actions;
  const picked = (await window.showQuickPick(items, { placeHolder: "Which action?" })) ?? dismissed();
  return { reference: picked.reference, help: await helpFor(picked.reference) };
}
