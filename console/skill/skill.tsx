import { Activity, ChartScatter, Play } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { SkillPage } from "../api/answers.js";
import { segment, useApi } from "../api/client.js";
import { Card, Facts, Page } from "../parts/page.js";
import { Problems } from "../parts/problems.js";
import { Loaded, Words } from "../parts/states.js";
import { KindMark, Tag } from "../parts/tags.js";
import { Graph } from "../run/graph.js";
import { to, usePathPart } from "../shell/addresses.js";
import { ActionsCard } from "./actions-card.js";
import { ApprovalNotice, OriginCard, PermissionsCard } from "./approval.js";
import { CallsCard } from "./calls-card.js";
import { Markdown } from "./markdown.js";
import { SchemaCard } from "./schema-card.js";
import { GuardCard, ReviewCard, ScriptsCard } from "./trust.js";

const LIMITS: Record<string, string> = { cpu: "CPU", requestTimeout: "Each request" };

function Contract({ skill }: { skill: SkillPage }): ReactNode {
  const { instructions, input, output, limits, stages, cache } = skill;
  const named = Object.entries(limits ?? {}).map(([name, amount]) => [LIMITS[name] ?? name, amount]);
  return (
    <>
      <ApprovalNotice name={skill.name} state={skill.approval?.state} />
      <Problems title="Its files have warnings" problems={skill.warnings} />
      <div className="columns">
        <div className="stack">
          {instructions && (
            <Card title="Instructions">
              <Markdown text={instructions} />
            </Card>
          )}
          <ScriptsCard skill={skill} />
          <ActionsCard skill={skill} addressOf={to.skill} />
          {stages && <Graph stages={stages} />}
          {input !== undefined && <CallsCard skill={skill} />}
          {input !== undefined && <SchemaCard title="Input" schema={input} />}
          {output !== undefined && <SchemaCard title="Output" schema={output} />}
          <ReviewCard skill={skill} />
        </div>
        <div className="stack">
          <PermissionsCard skill={skill} />
          <GuardCard skill={skill} />
          {limits && (
            <Card title="Limits">
              <Facts facts={{ ...Object.fromEntries(named), Cache: cache }} />
            </Card>
          )}
          <OriginCard skill={skill} />
        </div>
      </div>
    </>
  );
}

export default function Skill(): ReactNode {
  const name = usePathPart(3);
  const answer = useApi<SkillPage>(`/skills/${segment(name)}`, { refreshInterval: 5000 });
  const skill = answer.data;
  return (
    <Page
      title={name}
      back={{ href: to.catalog, name: "Catalog" }}
      mark={skill && <KindMark kind={skill.kind} />}
      tags={skill && <Tag>{skill.version}</Tag>}
      lead={skill && <Words text={skill.description} />}
      actions={
        skill && (
          <>
            <Link href={to.runs({ skill: name, nested: "true" })} className="button">
              <Activity />
              Its runs
            </Link>
            <Link href={to.stats(name)} className="button">
              <ChartScatter />
              Figures
            </Link>
            <Link href={to.test(name)} className="button primary">
              <Play />
              Try it
            </Link>
          </>
        )
      }
    >
      <Loaded from={answer}>{(loaded) => <Contract skill={loaded} />}</Loaded>
    </Page>
  );
}
