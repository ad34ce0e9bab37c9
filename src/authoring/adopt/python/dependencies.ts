import type { ForeignImport } from "./imports.js";

/**
 * Notes on the packages that a script imports. An import's name is never turned into a dependency,
 * because the PyPI project of that name may be a stranger's.
 * `declared` names the file or block that lists the script's packages already. The runner installs those.
 */
export function importNotes(imports: ForeignImport[], declared: string | undefined): string[] {
  if (imports.length === 0) return [];
  if (declared) return [`Its packages come from ${declared}.`];
  const needed = new Set(imports.filter(({ isOptional }) => !isOptional).map(({ module }) => module.split(".")[0]));
  if (needed.size === 0) return [];
  const names = Array.from(needed, (name) => `\`${name}\``).join(", ");
  return [
    `It imports ${names}, which the skill does not declare. Install what is missing, or list it under \`dependencies\`.`,
  ];
}
