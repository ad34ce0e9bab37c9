import type { ReactNode } from "react";
import { isRecord } from "../../src/contract/json.js";
import { Code, Json } from "./code.js";
import { Card } from "./page.js";
import { Table } from "./table.js";
import { useFirstOf, useRawView } from "./views.js";

const MOST = { items: 50, columns: 8, depth: 2, line: 200 };

const isSmall = (value: unknown): boolean =>
  typeof value === "string" ? value.length <= MOST.line && !value.includes("\n") : !(value instanceof Object);

function Scalar({ value }: { value: unknown }): ReactNode {
  return (
    <span className={typeof value === "string" ? "mono" : "mono json-literal"}>
      {value === "" ? '""' : String(value)}
    </span>
  );
}

function List({ name, items }: { name: string; items: unknown[] }): ReactNode {
  const [shown, more] = useFirstOf(items, MOST.items);
  const rows = shown.filter(isRecord).filter((row) => Object.values(row).every(isSmall));
  const keys = [...new Set(rows.flatMap(Object.keys))];
  const isTable = rows.length === shown.length && keys.length > 0 && keys.length <= MOST.columns;
  if (!isTable && !shown.every(isSmall)) return <Json label={name} value={items} />;
  const columnOf = (key: string) => ({
    name: key,
    cell: (row: Record<string, unknown>) => Object.hasOwn(row, key) && <Scalar value={row[key]} />,
  });
  return (
    <>
      {isTable ? (
        <Table label={name} rows={rows} columns={keys.map(columnOf)} />
      ) : (
        <ul className="chips">
          {shown.map((item, at) => (
            <li key={at}>
              <Scalar value={item} />
            </li>
          ))}
        </ul>
      )}
      {more}
    </>
  );
}

/** Renders a list of similar records as a table, and falls back to JSON for anything too deep or irregular. */
function Value({ name, value, depth }: { name: string; value: unknown; depth: number }): ReactNode {
  if (isSmall(value)) return <Scalar value={value} />;
  if (typeof value === "string") return <Code label={name} text={value} />;
  const entries = Object.entries(value as object);
  if (entries.length === 0) return <span className="muted">empty</span>;
  if (Array.isArray(value)) return <List name={name} items={value} />;
  if (depth >= MOST.depth || entries.length > MOST.items) return <Json label={name} value={value} />;
  return (
    <dl className="value">
      {entries.map(([key, each]) => (
        <div
          key={key}
          className={isSmall(each) || (each instanceof Object && Object.keys(each).length === 0) ? "small" : undefined}
        >
          <dt>{key}</dt>
          <dd>
            <Value name={key} value={each} depth={depth + 1} />
          </dd>
        </div>
      ))}
    </dl>
  );
}

export function ValueCard({ title, value }: { title: string; value: unknown }): ReactNode {
  const [isRaw, views] = useRawView(title, "Fields", "JSON");
  return (
    <Card title={title} aside={views}>
      {isRaw ? <Json label={title} value={value} /> : <Value name={title} value={value} depth={0} />}
    </Card>
  );
}
