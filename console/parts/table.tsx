import type { ReactNode } from "react";

export interface Column<Row> {
  name: string;
  cell: (row: Row) => ReactNode;
  /** A `number` aligns right, and a `wide` one is left out of a narrow window. */
  is?: "number" | "wide" | "number wide";
}

interface TableProps<Row> {
  label: string;
  rows: Row[];
  columns: Column<Row>[];
  keyOf?: (row: Row) => string;
}

export function Table<Row>({ label, rows, columns, keyOf }: TableProps<Row>): ReactNode {
  return (
    <Scroller label={label} className="table">
      <table>
        <thead>
          <tr>
            {columns.map(({ name, is }) => (
              <th key={name} scope="col" className={is}>
                {name}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row, at) => (
            <tr key={keyOf?.(row) ?? at}>
              {columns.map(({ name, is, cell }) => (
                <td key={name} className={is}>
                  {cell(row)}
                </td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
}

export function Scroller({
  label,
  className,
  children,
}: {
  label: string;
  className: string;
  children: ReactNode;
}): ReactNode {
  return (
    // biome-ignore lint/a11y: a keyboard can scroll only what it can focus, and a landmark for each would be noise.
    <div className={`scroller ${className}`} role="group" aria-label={label} tabIndex={0}>
      {children}
    </div>
  );
}
