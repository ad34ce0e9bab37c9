import { type ReactNode, useLayoutEffect, useRef, useState } from "react";

export const AXIS = {
  hideTicks: true,
  hideAxisLine: true,
  tickLabelProps: { fontFamily: "inherit", fontSize: 12, fill: "currentColor" },
};

/** Draws a chart at the width that it is given, so that its text is never scaled. */
export function Frame({ height, children }: { height: number; children: (width: number) => ReactNode }): ReactNode {
  const box = useRef<HTMLDivElement>(null);
  const [width, setWidth] = useState(0);
  useLayoutEffect(() => {
    const observer = new ResizeObserver(([entry]) => setWidth(entry?.contentRect.width ?? 0));
    observer.observe(box.current as HTMLElement);
    return () => observer.disconnect();
  }, []);
  return (
    <div ref={box} className="chart" style={{ height }}>
      {width > 0 && children(width)}
    </div>
  );
}

export function Legend({ entries }: { entries: Record<string, string> }): ReactNode {
  return (
    <ul className="legend">
      {Object.entries(entries).map(([tone, words]) => (
        <li key={tone} className={tone}>
          {words}
        </li>
      ))}
    </ul>
  );
}
