import { compare, interleave, median, report } from "./measure.mjs";
import { BIN, place, succeeded } from "./place.mjs";

/** Fills a history with real calls of ten skills that need no sandbox. */
async function withRecords(count) {
  const names = Array.from({ length: 10 }, (_, at) => `text-${at}`);
  const here = place(
    Object.fromEntries(
      names.map((name) => [`skills/${name}/SKILL.md`, `---\nname: ${name}\ndescription: Text.\n---\nText`]),
    ),
  );
  const runtime = await here.runtime();
  for (let at = 0; at < count; at++) succeeded(await runtime.run(names[at % names.length], { at }));
  await runtime.close();
  return here;
}

export async function largeHistory() {
  const [small, large] = [await withRecords(1000), await withRecords(1_000_000)];
  const command = (here, name) => () => here.node([BIN, "runs", name]);
  const lists = await interleave(15, { small: command(small, "list"), large: command(large, "list") });
  compare("`runs list` with a million records, against a thousand", median(lists.large), median(lists.small), {
    most: 2,
  });
  const stats = await interleave(3, { small: command(small, "stats"), large: command(large, "stats") });
  report("`runs stats` of a thousand records", median(stats.small), "ms");
  report("`runs stats` of a million", median(stats.large), "ms");
}
