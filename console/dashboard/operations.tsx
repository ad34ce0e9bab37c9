import type { ReactNode } from "react";
import { Link } from "wouter";
import type { callersWithUse } from "../../src/callers/quota.js";
import type { Schedule } from "../../src/schedule/schedules.js";
import { useApi } from "../api/client.js";
import { cost, count, duration, When } from "../parts/format.js";
import { Meter } from "../parts/meters.js";
import { Card } from "../parts/page.js";
import { Empty, Loaded } from "../parts/states.js";
import { RunStatus, Tag } from "../parts/tags.js";
import { to } from "../shell/addresses.js";
import { REFRESH } from "./figures.js";

type Callers = ReturnType<typeof callersWithUse>;

function ScheduleRow({ schedule: { name, skill, cron, timezone, next, last } }: { schedule: Schedule }): ReactNode {
  return (
    <li>
      <div className="row spread">
        <strong>{name}</strong>
        {last ? (
          <Link href={to.run(last.id)} className="row bare">
            Last run <RunStatus status={last.status} code={last.code} />
          </Link>
        ) : (
          <Tag>has not run</Tag>
        )}
      </div>
      <p className="muted">
        {skill} at <code>{cron}</code> in {timezone}
      </p>
      {next[0] && (
        <p className="muted">
          Next: <When at={next[0]} isFuture />, your time
        </p>
      )}
    </li>
  );
}

function CallerRow({ caller }: { caller: Callers[number] }): ReactNode {
  const { name, revokedAt, skills, rate, today, dailyCalls, dailyCost } = caller;
  return (
    <li>
      <div className="row spread">
        <Link href={to.runs({ caller: name })}>{name}</Link>
        {revokedAt ? (
          <Tag>revoked</Tag>
        ) : (
          rate && (
            <span className="muted">
              At most {count(rate.calls)} calls in {duration(rate.perMs)}
            </span>
          )
        )}
      </div>
      <p className="mono muted">{skills.join(", ") || "no skills"}</p>
      {!revokedAt && (
        <div className="meters">
          <Meter name="Calls today" used={today.calls} limit={dailyCalls} format={count} />
          <Meter name="Cost today" used={today.cost} limit={dailyCost} format={cost} />
        </div>
      )}
    </li>
  );
}

/** The schedules and callers, which only the operator may see. */
export function Operations(): ReactNode {
  const scheduled = useApi<{ schedules: Schedule[] }>("/schedules", REFRESH);
  const known = useApi<{ callers: Callers }>("/callers", REFRESH);
  return (
    <div className="columns even">
      <Card title="Schedules">
        <Loaded from={scheduled}>
          {({ schedules }) =>
            schedules.length === 0 ? (
              <Empty title="No schedules">
                <code>skillcell schedule add</code> runs a skill at set times.
              </Empty>
            ) : (
              <ul className="lines">
                {schedules.map((each) => (
                  <ScheduleRow key={each.name} schedule={each} />
                ))}
              </ul>
            )
          }
        </Loaded>
      </Card>
      <Card title="Callers and quotas">
        <Loaded from={known}>
          {({ callers }) =>
            callers.length === 0 ? (
              <Empty title="No callers">
                <code>skillcell caller add</code> gives an agent its own token.
              </Empty>
            ) : (
              <ul className="lines">
                {callers.map((each) => (
                  <CallerRow key={each.name} caller={each} />
                ))}
              </ul>
            )
          }
        </Loaded>
      </Card>
    </div>
  );
}
