import { ChevronLeft } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";

interface PageProps {
  title: string;
  back?: { href: string; name: string };
  mark?: ReactNode;
  tags?: ReactNode;
  lead?: ReactNode;
  actions?: ReactNode;
  children: ReactNode;
}

export function Page({ title, back, mark, tags, lead, actions, children }: PageProps): ReactNode {
  return (
    <div className="page">
      <title>{`${title} · Skillcell`}</title>
      <div className="page-head">
        {back && (
          <div className="way-back">
            <Link href={back.href} className="back">
              <ChevronLeft />
              <span>{back.name}</span>
            </Link>
          </div>
        )}
        <div className="page-title">
          {mark}
          <h1>{title}</h1>
          {tags}
        </div>
        {actions && <div className="row page-actions">{actions}</div>}
        {lead && <p className="lead">{lead}</p>}
      </div>
      {children}
    </div>
  );
}

export function Card({ title, aside, children }: { title: string; aside?: ReactNode; children: ReactNode }): ReactNode {
  return (
    <section className="card" aria-label={title}>
      <div className="card-head">
        <h2>{title}</h2>
        {aside}
      </div>
      {children}
    </section>
  );
}

/** A fact with no value is left out. */
export function Facts({ facts }: { facts: Record<string, ReactNode> }): ReactNode {
  const given = Object.entries(facts).filter(([, value]) => value || value === 0);
  return (
    <dl className="facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
