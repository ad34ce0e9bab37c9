import { BaseSequencer } from "vitest/node";

const SLOW =
  /\/(?:confinement\/|guard\/real|temporal\/temporal|kills\.test|editors\/vscode|dependencies\/python|project\/installed|official\.test|mcp\/conformance|public-servers|jail\/clients)/;

/** Vitest starts the longest files first, but these are short and slow, and would keep one worker busy at the end. */
export default class SlowFirst extends BaseSequencer {
  async sort(files) {
    return (await super.sort(files)).sort((a, b) => Number(SLOW.test(b.moduleId)) - Number(SLOW.test(a.moduleId)));
  }
}
