import { Activity, BookOpen } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import type { Sla } from "../../src/contract/record.js";
import type { Profile } from "../../src/history/profile.js";
import type { GroupStats } from "../../src/history/stats.js";
import type { Stats } from "../api/answers.js";
import { useApi, withQuery } from "../api/client.js";
import { cost, count, duration, percent, several, timing, When } from "../parts/format.js";
import { Card, Page } from "../parts/page.js";
import { Empty, Loaded, Words } from "../parts/states.js";
import { Table } from "../parts/table.js";
import { Tag } from "../parts/tags.js";
import { to, usePathPart } from "../shell/addresses.js";
import { Bars } from "./bars.js";
import { CountedApart, FIGURES, failedShare, REFRESH, Tiles, usePeriod } from "./figures.js";
import { Legend } from "./frame.js";

const [HOUR, DAY] = [3600e3, 86400e3];
const MEASURES: Record<keyof Sla, string> = { p50: "P50", p95: "P95", p99: "P99", max: "Longest", errorRate: "Failed" };

function Charts({ profile: { latency, trend, periodMs } }: { profile: Profile }): ReactNode {
  const moment = new Intl.DateTimeFormat(undefined, {
    ...(periodMs >= HOUR && { month: "short", day: "numeric" }),
    ...(periodMs < DAY ? { hour: "numeric", minute: "2-digit" } : { timeZone: "UTC" }),
  });
  const bands = latency.map(({ fromMs, toMs, calls }) => ({
    label: `< ${duration(toMs)}`,
    title: `${duration(fromMs)} to ${duration(toMs)}: ${several(calls, "call")}`,
    calls,
    marked: 0,
  }));
  const periods = trend.map(({ at, calls, errors }) => {
    const label = moment.format(new Date(at));
    return { label, title: `${label}: ${count(errors)} of ${several(calls, "call")} failed`, calls, marked: errors };
  });
  return (
    <div className="columns even">
      <Card title="Latency distribution" aside={<span className="muted">Calls in each band</span>}>
        {bands.length > 0 ? (
          <Bars label="Latency distribution" columns={bands} />
        ) : (
          <p className="muted">No run has ended.</p>
        )}
      </Card>
      <Card
        title="Error trend"
        aside={<Legend entries={{ good: `Calls in each ${duration(periodMs)}`, bad: "Failed" }} />}
      >
        <Bars label="Error trend" columns={periods} />
      </Card>
    </div>
  );
}

function Promises({ sla = {}, own }: { sla?: Sla; own: GroupStats }): ReactNode {
  const measures = Object.keys(sla) as (keyof Sla)[];
  const shown = (measure: keyof Sla, amount: number | null = null) =>
    measure === "errorRate" ? percent(amount ?? 0) : timing(amount);
  const isBreached = (measure: keyof Sla) => own.breaches.some((breach) => breach.measure === measure);
  return (
    <Card title="SLA">
      {measures.length === 0 ? (
        <p className="muted">
          It promises none. A manifest can, with <code>sla: {"{ p95: 200ms }"}</code>.
        </p>
      ) : (
        <Table
          label="Promises"
          rows={measures}
          columns={[
            { name: "Of", cell: (measure) => MEASURES[measure] },
            {
              name: "State",
              cell: (measure) => (isBreached(measure) ? <Tag tone="bad">breached</Tag> : <Tag tone="good">kept</Tag>),
            },
            { name: "At most", is: "number", cell: (measure) => shown(measure, sla[measure]) },
            { name: "Seen", is: "number", cell: (measure) => shown(measure, own[measure]) },
          ]}
        />
      )}
    </Card>
  );
}

function LastFailure({ own: { lastFailure } }: { own: GroupStats }): ReactNode {
  return (
    <Card title="Last failure" aside={lastFailure && <Link href={to.run(lastFailure.id)}>Open the run</Link>}>
      <p className="message">{lastFailure ? <Words text={lastFailure.message} /> : "None in this period."}</p>
      {lastFailure && (
        <p className="muted">
          <code>{lastFailure.code}</code> <When at={lastFailure.startedAt} />
        </p>
      )}
    </Card>
  );
}

function Compared({
  title,
  path,
  nameOf,
}: {
  title: string;
  path: string;
  nameOf: (group: string) => ReactNode;
}): ReactNode {
  const columns = [{ name: title, cell: ({ group }: GroupStats) => nameOf(group) }, ...FIGURES];
  return (
    <Card title={`${title}s`}>
      <Loaded from={useApi<Stats>(path, REFRESH)}>
        {({ stats }) => <Table label={`Figures by ${title}`} rows={stats} columns={columns} />}
      </Loaded>
    </Card>
  );
}

/** A skill with only its main entry point has no such card. */
function Actions({ path, skill, since }: { path: string; skill: string; since?: string }): ReactNode {
  const hasActions = useApi<Stats>(path, REFRESH).data?.stats.some(({ group }) => group !== skill);
  const nameOf = (group: string) => (group === skill ? group : <Link href={to.stats(group, since)}>{group}</Link>);
  return hasActions && <Compared title="Action" path={path} nameOf={nameOf} />;
}

export default function SkillStats(): ReactNode {
  const skill = usePathPart(3);
  const { typed, since, picker } = usePeriod();
  const pathOf = (more: Record<string, string>) => withQuery("/stats", { skill, since, ...more });
  const answer = useApi<Stats>(pathOf({ by: "total", profile: "true" }), REFRESH);
  const actions = (
    <>
      <Link href={to.skill(skill)} className="button">
        <BookOpen />
        Contract
      </Link>
      <Link href={to.runs({ skill, since, nested: "true" })} className="button">
        <Activity />
        Its runs
      </Link>
      {picker}
    </>
  );
  return (
    <Page title={skill} back={{ href: withQuery(to.dashboard, { since: typed }), name: "Dashboard" }} actions={actions}>
      <Loaded from={answer}>
        {({ stats: [own], profile }) =>
          own && profile ? (
            <>
              <Tiles
                tiles={{
                  Calls: count(own.calls),
                  Failed: failedShare(own),
                  P50: timing(own.p50),
                  P95: timing(own.p95),
                  P99: timing(own.p99),
                  Cost: cost(own.cost),
                }}
              />
              <CountedApart stats={[own]} />
              {own.calls > 0 && <Charts profile={profile} />}
              <div className="columns even">
                <Compared
                  title="Version"
                  path={pathOf({ by: "version" })}
                  nameOf={(group) =>
                    group.slice(group.lastIndexOf("@") + 1) || <span className="muted">unreadable</span>
                  }
                />
                <Compared
                  title="Environment"
                  path={pathOf({ by: "label" })}
                  nameOf={(group) => group || <span className="muted">no label</span>}
                />
                <Promises sla={profile.sla} own={own} />
                <LastFailure own={own} />
                <Actions path={pathOf({ by: "action" })} skill={skill} since={typed} />
              </div>
            </>
          ) : (
            <Empty title="No calls in this period">
              Choose a longer one, or <Link href={to.test(skill)}>try the skill</Link>.
            </Empty>
          )
        }
      </Loaded>
    </Page>
  );
}
