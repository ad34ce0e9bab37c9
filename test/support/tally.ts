/** Ends the run with one plain line. Under `CI=true` a skipped test fails the run. */
export default class Tally {
  constructor({ mode }) {
    this.isInTier = ({ tags }) => mode !== (tags.includes("real") ? "quick" : "real");
  }

  onTestRunEnd(modules, errors) {
    const tests = modules.flatMap((module) => [...module.children.allTests()]).filter(this.isInTier);
    const having = (state) => tests.filter((test) => test.result().state === state);
    const skipped = having("skipped");
    for (const test of skipped.filter((each) => each.result().note))
      console.log(`skipped: ${test.fullName}: ${test.result().note}`);
    for (const test of having("passed").filter((each) => each.diagnostic().flaky))
      console.log(`passed only on a second try: ${test.fullName}: ${test.result().errors?.[0]?.message}`);
    const broken = modules.filter((module) => module.errors().length > 0).length + errors.length;
    const failed = having("failed").length + broken + (process.env.CI === "true" ? skipped.length : 0);
    console.log(`${having("passed").length} passed, ${failed} failed`);
    if (failed > 0) process.exitCode = 1;
  }
}
