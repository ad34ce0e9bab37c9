export function median(values) {
  return values.toSorted((a, b) => a - b)[Math.floor(values.length / 2)];
}

export function percentile(values, share) {
  return values.toSorted((a, b) => a - b)[Math.ceil(values.length * share) - 1];
}

export function mean(values) {
  return values.reduce((sum, value) => sum + value, 0) / values.length;
}

/**
 * Times the contenders alternately, round after round, so that a slow period of the machine affects them all. A
 * contender is `work`, or `[work, runs in each round]`. The first round only warms up.
 */
export async function interleave(rounds, contenders) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]));
  for (let round = 0; round <= rounds; round++) {
    for (const [name, contender] of Object.entries(contenders)) {
      const [work, runs = 1] = [contender].flat();
      for (let run = 0; run < runs; run++) {
        const started = performance.now();
        await work();
        if (round > 0) times[name].push(performance.now() - started);
      }
    }
  }
  return times;
}

const figure = (value) => String(Number(value.toPrecision(3)));

/** Prints one row. A missed target sets the exit status. */
export function compare(work, ours, theirs, { most, least, unit = "ms" } = {}) {
  const ratio = least ? theirs / ours : ours / theirs;
  const isMet = least ? ratio >= least : !(ratio > most);
  const target = least ? `at least ${least}× faster` : most ? `at most ${figure(most)}×` : "";
  console.log(
    `| ${work} | ${figure(ours)} ${unit} | ${figure(theirs)} ${unit} | ${figure(ratio)}× | ${target}${isMet ? "" : " MISSED"} |`,
  );
  if (!isMet) process.exitCode = 1;
}

/** A row for a rate, where more is better. */
export function share(work, ours, theirs, least) {
  const isMet = ours / theirs >= least;
  console.log(
    `| ${work} | ${figure(ours)} | ${figure(theirs)} | ${figure(ours / theirs)}× | at least ${least}×${isMet ? "" : " MISSED"} |`,
  );
  if (!isMet) process.exitCode = 1;
}

export function report(work, value, unit) {
  console.log(`| ${work} | ${figure(value)} ${unit} | | | |`);
}
