import type { ReactNode } from "react";
import { Link } from "wouter";
import type { GroupStats } from "../../src/history/stats.js";
import type { Stats, Whoami } from "../api/answers.js";
import { useApi, withQuery } from "../api/client.js";
import { cost, count } from "../parts/format.js";
import { Card, Page } from "../parts/page.js";
import { Empty, Loaded } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { Tag } from "../parts/tags.js";
import { useFirstOf } from "../parts/views.js";
import { to } from "../shell/addresses.js";
import { Bubbles } from "./bubbles.js";
import { CountedApart, FIGURES, failedShare, REFRESH, Tiles, usePeriod } from "./figures.js";
import { Legend } from "./frame.js";
import { Operations } from "./operations.js";

const FIRST_SHOWN = 12;

function Skills({ stats, since }: { stats: GroupStats[]; since?: string }): ReactNode {
  const busiest = stats.toSorted((a, b) => b.calls - a.calls);
  const timed = busiest.filter(({ p95 }) => p95 !== null);
  const [shown, more] = useFirstOf(busiest, FIRST_SHOWN);
  const sum = (figure: "calls" | "errors" | "cost") => stats.reduce((total, group) => total + group[figure], 0);
  const nameOf = ({ group, breaches }: GroupStats) => (
    <>
      <Link href={to.stats(group, since)} className="whole-row">
        {group}
      </Link>{" "}
      {breaches.length > 0 && <Tag tone="bad">SLA breached</Tag>}
    </>
  );
  return (
    <>
      <Tiles
        tiles={{
          Calls: count(sum("calls")),
          Failed: failedShare({ calls: sum("calls"), errors: sum("errors") }),
          Cost: cost(sum("cost")),
          "SLA breaches": count(stats.flatMap(({ breaches }) => breaches).length),
        }}
      />
      <CountedApart stats={stats} />
      {timed.length > 0 && (
        <Card
          title="P95 latency, sized by calls"
          aside={<Legend entries={{ good: "No failures", warn: "Some failed", bad: "SLA breached" }} />}
        >
          <Bubbles stats={timed} since={since} />
        </Card>
      )}
      <Table
        label="Figures of each skill"
        rows={shown}
        columns={[{ name: "Skill", cell: nameOf }, ...FIGURES]}
        keyOf={({ group }) => group}
      />
      {more}
    </>
  );
}

export default function Dashboard(): ReactNode {
  const { typed, since, picker } = usePeriod();
  const answer = useApi<Stats>(withQuery("/stats", { since }), REFRESH);
  const me = useApi<Whoami>("/whoami").data;
  return (
    <Page
      title="Dashboard"
      lead="Which skills are busy, slow or failing. Nested calls count, and a skill's figures include its actions."
      actions={picker}
    >
      <Loaded from={answer}>
        {({ stats }) =>
          stats.length > 0 ? (
            <Skills stats={stats} since={typed} />
          ) : (
            <Empty title="No calls in this period">
              Choose a longer one, or <Link href={to.catalog}>try a skill</Link>.
            </Empty>
          )
        }
      </Loaded>
      {me?.operator && <Operations />}
    </Page>
  );
}
