import { Play } from "lucide-react";
import type { ReactNode } from "react";
import { Link } from "wouter";
import { FACETS, type Facet } from "../../src/catalog/browse.js";
import type { Kind } from "../../src/contract/contract.js";
import type { ListedSkill } from "../../src/transports/http/routes/catalog.js";
import type { CatalogPage } from "../api/answers.js";
import { useApi, withQuery } from "../api/client.js";
import { Pager, SearchBox, Select } from "../parts/controls.js";
import { count, several } from "../parts/format.js";
import { Page } from "../parts/page.js";
import { Problems } from "../parts/problems.js";
import { Empty, Loaded } from "../parts/states.js";
import { KINDS, KindMark, Tag } from "../parts/tags.js";
import { to, useQuery } from "../shell/addresses.js";

const PAGE = 48;
const SCOPES = { workspace: "This workspace", user: "Yours", system: "System", bundled: "Bundled" };

function choicesOf(facet: Facet, counts: Record<string, number> = {}): [string, string][] {
  const words = (value: string) => (facet === "kind" ? KINDS[value as Kind].name : value);
  const found = Object.entries(counts).sort(([a], [b]) => a.localeCompare(b));
  return [
    ["", `Any ${facet}`],
    ...found.map(([value, n]): [string, string] => [value, `${words(value)} (${count(n)})`]),
  ];
}

function SkillCard({ skill }: { skill: ListedSkill }): ReactNode {
  const { name, version, kind, scope, description, permissions, approved } = skill;
  const permissionKinds = new Set(permissions.map((each) => each.split(":")[0]));
  return (
    <li className="card skill-card">
      <KindMark kind={kind} />
      <div>
        <h3>
          <Link href={to.skill(name)}>{name}</Link>
        </h3>
        <span className="muted">
          {KINDS[kind].name} · {version} · {scope}
        </span>
      </div>
      <Link href={to.test(name)} className="button icon" aria-label={`Try ${name}`} title="Try it">
        <Play />
      </Link>
      <p>{description || "No description."}</p>
      <div className="row">
        {!approved && <Tag tone="warn">needs approval</Tag>}
        {Array.from(permissionKinds, (each) => (
          <code key={each}>{each}</code>
        ))}
        {permissionKinds.size === 0 && <span className="muted">No permissions</span>}
      </div>
    </li>
  );
}

function SkillGroups({ skills, isSearch }: { skills: ListedSkill[]; isSearch: boolean }): ReactNode {
  const groups = isSearch
    ? [{ title: "Best matches", own: skills }]
    : Object.entries(SCOPES).map(([scope, title]) => ({ title, own: skills.filter((each) => each.scope === scope) }));
  return groups
    .filter(({ own }) => own.length > 0)
    .map(({ title, own }) => (
      <section key={title} className="skill-group">
        <h2 className="label">{title}</h2>
        <ul>
          {own.map((skill) => (
            <SkillCard key={skill.name} skill={skill} />
          ))}
        </ul>
      </section>
    ));
}

export function Catalog(): ReactNode {
  const [query, update] = useQuery();
  const { q, kind, scope, permission } = query;
  const answer = useApi<CatalogPage>(
    withQuery("/skills", { q, kind, scope, permission, page: query.page, limit: PAGE }),
    {
      keepPreviousData: true,
      refreshInterval: 5000,
    },
  );
  const page = Number(query.page ?? 1);
  const goTo = (by: number) => () => update({ page: String(page + by) });
  return (
    <Page title="Catalog" lead="Every skill that can run here, and what each asks for.">
      <search className="filters">
        <SearchBox label="Search skills" value={q} onChange={(text) => update({ q: text })} />
        {FACETS.map((facet) => (
          <Select
            key={facet}
            label={`Filter by ${facet}`}
            value={query[facet] ?? ""}
            choices={choicesOf(facet, answer.data?.facets[facet])}
            onChange={(value) => update({ [facet]: value })}
          />
        ))}
      </search>
      <Loaded from={answer}>
        {({ skills, total, problems }) => (
          <>
            <Problems title="Some skills cannot be loaded" problems={problems} />
            <SkillGroups skills={skills} isSearch={Boolean(q?.trim())} />
            {skills.length === 0 ? (
              <Empty title="No skill matches">
                <Link href={to.catalog}>Clear the filters</Link>, or make a skill with <code>skillcell init</code>.
              </Empty>
            ) : (
              <Pager
                words={`${total > PAGE ? `Page ${page} of ${Math.ceil(total / PAGE)} · ` : ""}${several(total, "skill")}`}
                back={["Previous", page > 1 && goTo(-1)]}
                on={["Next", page * PAGE < total && goTo(1)]}
              />
            )}
          </>
        )}
      </Loaded>
    </Page>
  );
}
