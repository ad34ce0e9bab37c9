import type { ReactNode } from "react";
import { Link } from "wouter";
import type { SkillPage } from "../api/answers.js";
import { Card } from "../parts/page.js";

export function ActionsCard({
  skill,
  addressOf,
}: {
  skill: SkillPage;
  addressOf: (reference: string) => string;
}): ReactNode {
  const actions = Object.entries(skill.actions);
  if (actions.length === 0) return null;
  return (
    <Card title="Actions">
      <ul className="lines">
        {actions.map(([action, { description }]) => (
          <li key={action}>
            <Link href={addressOf(`${skill.name}:${action}`)} className="mono">
              {skill.name}:{action}
            </Link>
            <p className="muted">{description}</p>
          </li>
        ))}
      </ul>
    </Card>
  );
}
