import type { ReactNode } from "react";
import { shellWord } from "../../src/contract/shell-word.js";
import type { GuardStatus } from "../../src/guard/status.js";
import { type Finding, visible } from "../../src/review/finding.js";
import type { SkillPage } from "../api/answers.js";
import { segment, useApi } from "../api/client.js";
import { count, several } from "../parts/format.js";
import { Card } from "../parts/page.js";
import { Loaded, Words } from "../parts/states.js";
import { Tag } from "../parts/tags.js";

const SEVERITY_TONES = { blocking: "bad", warning: "warn", note: "plain" } as const;
const GUARD_TONES = { guarded: "good", broken: "bad", unguarded: "warn", absent: "plain" } as const;
const MOST_LISTED = 200;
/** A review reads every file, and the guard's check starts each agent's hook, so neither is repeated unasked. */
const ONCE = { revalidateOnFocus: false, shouldRetryOnError: false };

export function ScriptsCard({ skill: { name, scripts = [] } }: { skill: SkillPage }): ReactNode {
  if (scripts.length === 0) return null;
  return (
    <Card title="Scripts" aside={<span className="muted">{several(scripts.length, "script")}</span>}>
      <ul className="chips mono scripts">
        {scripts.slice(0, MOST_LISTED).map((path) => (
          <li key={path}>{visible(path)}</li>
        ))}
      </ul>
      <p className="muted">
        {scripts.length > MOST_LISTED && `And ${count(scripts.length - MOST_LISTED)} more. `}
        <code>skillcell exec {shellWord(name)} -- &lt;command&gt;</code> runs one in a jail.
      </p>
    </Card>
  );
}

function Review({ name }: { name: string }): ReactNode {
  const answer = useApi<{ findings: Finding[] }>(`/skills/${segment(name)}/review`, { ...ONCE, dedupingInterval: 0 });
  return (
    <Card title="Review">
      <Loaded from={answer}>
        {({ findings }) => (
          <ul className="findings">
            {findings.slice(0, MOST_LISTED).map(({ severity, file, line, message, rule }, at) => (
              <li key={at}>
                <p className="row">
                  <Tag tone={SEVERITY_TONES[severity]}>{severity}</Tag>
                  <span className="mono">{`${file}:${line}`}</span>
                  <span className="muted">{rule}</span>
                </p>
                <p>
                  <Words text={message} />
                </p>
              </li>
            ))}
            {findings.length > MOST_LISTED && (
              <li className="muted">
                <code>skillcell review {shellWord(name)}</code> shows {count(findings.length - MOST_LISTED)} more.
              </li>
            )}
            {findings.length === 0 && <li className="muted">No rule found anything. That does not prove it safe.</li>}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}

/** Only the operator is told a skill's `path`. The review is made again when the skill's files change. */
export function ReviewCard({ skill: { name, path, scope, digest } }: { skill: SkillPage }): ReactNode {
  return path && scope !== "worker" && scope !== "bundled" && <Review key={digest} name={name} />;
}

export function GuardCard({ skill: { path, scripts = [] } }: { skill: SkillPage }): ReactNode {
  const isShown = path !== undefined && scripts.length > 0;
  const answer = useApi<{ agents: GuardStatus[] }>(isShown && "/guard", ONCE);
  if (!isShown) return null;
  return (
    <Card title="Guard">
      <p className="muted">
        A guarded agent runs these scripts in the skill's jail. Any other runs them with your rights.
      </p>
      <Loaded from={answer}>
        {({ agents }) => (
          <ul className="findings">
            {agents
              .filter(({ state }) => state !== "absent")
              .map(({ agent, state, reason, fix = "" }) => (
                <li key={agent}>
                  <p className="row">
                    <span className="mono">{agent}</span>
                    <Tag tone={GUARD_TONES[state]}>{state}</Tag>
                  </p>
                  <p className="muted">
                    <Words text={`${reason.charAt(0).toUpperCase()}${reason.slice(1)}. ${fix}`} />
                  </p>
                </li>
              ))}
            {agents.every(({ state }) => state === "absent") && (
              <li className="muted">No agent that the guard knows is set up on the server's machine.</li>
            )}
          </ul>
        )}
      </Loaded>
    </Card>
  );
}
