import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Run } from "../api/answers.js";
import { cost, size, When } from "../parts/format.js";
import { Card, Facts } from "../parts/page.js";
import { to } from "../shell/addresses.js";

const mono = (text: string | undefined): ReactNode => text && <span className="mono">{text}</span>;

export function RecordCards({ run }: { run: Run }): ReactNode {
  const { environment, grant, parent, requests, bytesSent = 0, bytesReceived = 0 } = run;
  const granted = grant && [...grant.permissions, ...grant.denials.map((each) => `not ${each}`)];
  return (
    <>
      <Card title="Record">
        <Facts
          facts={{
            Skill: (
              <Link href={to.skill(run.command === undefined ? run.skill : run.skill.replace(/:exec$/, ""))}>
                {run.skill} {run.version}
              </Link>
            ),
            "Called by": parent && <Link href={to.run(parent)}>the run above it</Link>,
            Started: <When at={run.startedAt} />,
            Through: run.door,
            Caller: run.caller,
            Cost: run.cost > 0 && cost(run.cost),
            Traffic: requests ? `${size(bytesSent)} out, ${size(bytesReceived)} in` : "",
            Grant: granted && (mono(granted.join("\n")) || "nothing"),
            Run: mono(run.id),
            Trace: mono(run.traceId),
            Digest: mono(run.digest),
          }}
        />
      </Card>
      {environment && (
        <Card title="Environment">
          <Facts
            facts={{
              Label: run.label,
              Machine: `${environment.user}@${environment.host}`,
              System: environment.system,
              ...environment.versions,
              Workspace: mono(run.workspace),
              Variables: environment.variables.length > 0 && (
                <details>
                  <summary>{environment.variables.length} names</summary>
                  {mono(environment.variables.join("\n"))}
                </details>
              ),
            }}
          />
        </Card>
      )}
    </>
  );
}
