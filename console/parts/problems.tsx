import type { ReactNode } from "react";
import { describeProblem, type Problem } from "../../src/contract/problem.js";
import { Notice, Words } from "./states.js";

const MOST_SHOWN = 3;

export function Problems({ title, problems = [] }: { title: string; problems?: Problem[] }): ReactNode {
  if (problems.length === 0) return null;
  return (
    <Notice tone="warn" title={title}>
      {problems.slice(0, MOST_SHOWN).map((problem, at) => (
        <p key={at}>
          <Words text={`${describeProblem(problem)} ${problem.hint ?? ""}`} />
        </p>
      ))}
      {problems.length > MOST_SHOWN && (
        <p>
          <code>skillcell validate</code> shows {problems.length - MOST_SHOWN} more.
        </p>
      )}
    </Notice>
  );
}
