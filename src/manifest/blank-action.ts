import type { Action, Body } from "../contract/contract.js";

export function blankAction(description: string, body: Body): Action {
  const empty = { limits: {}, dependencies: {}, environment: {}, engines: {} };
  return { description, body, permissions: [], requirements: [], confirm: false, ...empty };
}
