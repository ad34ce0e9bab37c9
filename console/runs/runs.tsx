import type { ReactNode } from "react";
import { Link } from "wouter";
import { type RunSummary, STATUSES } from "../../src/contract/record.js";
import type { ParkedSummary } from "../../src/storage/parked-table.js";
import type { RunsPage } from "../api/answers.js";
import { useApi, withQuery } from "../api/client.js";
import { Check, Pager, SearchBox, Select } from "../parts/controls.js";
import { cost, duration, several, When } from "../parts/format.js";
import { Page } from "../parts/page.js";
import { Empty, Loaded, Notice } from "../parts/states.js";
import { type Column, Table } from "../parts/table.js";
import { RunStatus, Tag } from "../parts/tags.js";
import { to, useQuery } from "../shell/addresses.js";

const LIVE_MS = 1500;
const PARKED_SHOWN = 5;
const PERIODS: [string, string][] = [
  ["", "Any time"],
  ["1h", "Last hour"],
  ["24h", "Last 24 hours"],
  ["7d", "Last 7 days"],
  ["30d", "Last 30 days"],
];

const COLUMNS: Column<RunSummary>[] = [
  {
    name: "Skill",
    cell: ({ id, skill, version, parent }) => (
      <>
        <Link href={to.run(id)} className="whole-row">
          {skill}
        </Link>{" "}
        <span className="muted wide">
          {version}
          {parent && " · nested"}
        </span>
      </>
    ),
  },
  { name: "Status", cell: ({ status, code }) => <RunStatus status={status} code={code} /> },
  { name: "Started", cell: ({ startedAt }) => <When at={startedAt} /> },
  {
    name: "Through",
    is: "wide",
    cell: ({ door, caller }) => (
      <>
        {door} {caller && <span className="muted">· {caller}</span>}
      </>
    ),
  },
  {
    name: "Cost",
    is: "number wide",
    cell: (run) => (run.cost > 0 ? cost(run.cost) : <span className="muted">–</span>),
  },
  {
    name: "Took",
    is: "number wide",
    cell: ({ durationMs, status }) => status !== "interrupted" && duration(durationMs),
  },
];

function Parked({ parked, caller }: { parked: ParkedSummary[]; caller?: string }): ReactNode {
  if (parked.length === 0) return null;
  return (
    <Notice tone="warn" title={`Waiting for confirmation: ${several(parked.length, "run")}`}>
      {parked.slice(0, PARKED_SHOWN).map(({ id, skill, caller, parkedAt }) => (
        <p key={id}>
          <Link href={to.run(id)}>Review the call of {skill}</Link>, parked <When at={parkedAt} />
          {caller && ` for ${caller}`}
        </p>
      ))}
      {parked.length > PARKED_SHOWN && (
        <p>
          <Link href={to.runs({ status: "waiting", caller })}>Show all that wait</Link>
        </p>
      )}
    </Notice>
  );
}

export function Runs(): ReactNode {
  const [{ nested, skill, caller, status = "", since = "", before }, update] = useQuery();
  const filter = { skill: skill?.trim(), caller: caller?.trim(), status, since };
  const path = withQuery("/runs", { ...filter, before, top: !nested, order: "started" });
  const answer = useApi<RunsPage>(path, { keepPreviousData: true, refreshInterval: before ? 0 : LIVE_MS });
  return (
    <Page
      title="Runs"
      lead="The record of every call. Runs in progress come first, and then the last to start."
      tags={!before && !answer.error && <Tag tone="busy">live</Tag>}
    >
      <search className="filters">
        <SearchBox label="Skill's full name" value={skill} onChange={(text) => update({ skill: text })} />
        <SearchBox label="Caller" value={caller} onChange={(text) => update({ caller: text })} />
        <Select
          label="Status"
          value={status}
          choices={[["", "Any status"], ...[...STATUSES, "waiting"].map((each) => [each, each] as const)]}
          onChange={(value) => update({ status: value })}
        />
        <Select label="Period" value={since} choices={PERIODS} onChange={(value) => update({ since: value })} />
        <Check
          label="Nested calls"
          isOn={Boolean(nested)}
          onChange={(isOn) => update({ nested: isOn ? "true" : "" })}
        />
      </search>
      <Loaded from={answer}>
        {({ runs, next, parked }) => (
          <>
            {status !== "waiting" && <Parked parked={parked} caller={filter.caller} />}
            {runs.length > 0 ? (
              <>
                <Table label="Runs" rows={runs} columns={COLUMNS} keyOf={({ id, startedAt }) => id + startedAt} />
                <Pager
                  words={`${several(runs.length, "run")} shown`}
                  back={["Newest", before !== undefined && (() => update({ before: "" }))]}
                  on={["Older", next !== undefined && (() => update({ before: String(next) }))]}
                />
              </>
            ) : before || Object.values(filter).some(Boolean) ? (
              <Empty title="No run matches">
                <Link href={to.runs()}>Clear the filters</Link> to see them all.
                {skill && !nested && (
                  <>
                    {" "}
                    If a workflow or another skill called it,{" "}
                    <Link href={to.runs({ ...filter, nested: "true" })}>include nested calls</Link>.
                  </>
                )}
              </Empty>
            ) : (
              <Empty title="Nothing has run yet">
                <Link href={to.catalog}>Try a skill</Link>, or use <code>skillcell run</code>. Its record shows here at
                once.
              </Empty>
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
