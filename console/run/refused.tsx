import type { ReactNode } from "react";
import { shellWord } from "../../src/contract/shell-word.js";
import type { Run, Whoami } from "../api/answers.js";
import { useApi } from "../api/client.js";
import { Card } from "../parts/page.js";
import { Words } from "../parts/states.js";
import { withNested } from "./changes.js";

/** What a run and its nested calls tried without a permission, with the command that would allow each. */
export function Refused({ run }: { run: Run }): ReactNode {
  const isOperator = useApi<Whoami>("/whoami").data?.operator;
  const all = withNested(run).flatMap(({ skill, refused = [] }) => refused.map((each) => ({ skill, ...each })));
  const refusals = [...new Map(all.map((each) => [`${each.skill} ${each.permission}`, each]))];
  if (refusals.length === 0) return null;
  const where = run.workspace ? ` --workspace ${shellWord(run.workspace)}` : "";
  return (
    <Card title="What it was refused">
      <ul className="findings">
        {refusals.map(([key, { skill, permission, attempt }]) => (
          <li key={key}>
            <p>
              <Words text={`${skill === run.skill ? "It" : `\`${skill}\``} tried to ${attempt}.`} />
            </p>
            <p className="muted">
              {isOperator ? "To allow it: " : "The operator can allow "}
              <code>
                {isOperator
                  ? `skillcell approve ${shellWord(skill.replace(/:.*/, ""))} --allow ${shellWord(permission)}${where}`
                  : permission}
              </code>
            </p>
          </li>
        ))}
      </ul>
    </Card>
  );
}
