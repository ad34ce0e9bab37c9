import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";

/** The licence of each package that has code in `dist/`. */
export function writeNotices(inputs, file) {
  const folders = new Set(
    inputs.flatMap((input) => /^(?:\(disabled\):)?(.*node_modules\/(?:@[^/]+\/)?[^/]+)/.exec(input)?.[1] ?? []),
  );
  const notices = [...folders].sort().map((folder) => {
    const { name, version, license } = JSON.parse(readFileSync(join(folder, "package.json"), "utf8"));
    const texts = readdirSync(folder).filter((each) => /^(?:licen[cs]e|notice|copying)/i.test(each));
    return [
      `${name} ${version} (${license})`,
      ...texts.map((each) => readFileSync(join(folder, each), "utf8").trim()),
    ].join("\n\n");
  });
  writeFileSync(file, `${notices.join(`\n\n${"-".repeat(80)}\n\n`)}\n`);
}
