import { Dot } from "lucide-react";
import type { ReactNode } from "react";
import { shellWord } from "../../src/contract/shell-word.js";
import type { SkillPage, Whoami } from "../api/answers.js";
import { useApi } from "../api/client.js";
import { Card, Facts } from "../parts/page.js";
import { Notice, Words } from "../parts/states.js";
import { Tag } from "../parts/tags.js";

const APPROVALS = {
  approved: <Tag tone="good">approved</Tag>,
  "not needed": <Tag tone="good">needs no approval</Tag>,
  needed: <Tag tone="warn">needs approval</Tag>,
  outdated: <Tag tone="warn">approval is outdated</Tag>,
};

const codes = (texts: string[] = []): ReactNode =>
  texts.length > 0 && (
    <span className="row">
      {texts.map((each) => (
        <code key={each}>{each}</code>
      ))}
    </span>
  );

export function ApprovalNotice({ name, state }: { name: string; state: SkillPage["callApproval"] }): ReactNode {
  const workspace = useApi<Whoami>("/whoami").data?.workspace;
  if (state !== "needed" && state !== "outdated") return null;
  const command = `skillcell approve ${shellWord(name)}${workspace ? ` --workspace ${shellWord(workspace)}` : ""}`;
  return (
    <Notice
      tone="warn"
      title={
        state === "needed"
          ? "This skill needs your approval before it runs"
          : "This skill has changed since you approved it"
      }
    >
      <p>
        Read what it could do, then run <code>{command}</code> in a terminal.
      </p>
    </Notice>
  );
}

export function PermissionsCard({ skill: { approval, permissions, confirm } }: { skill: SkillPage }): ReactNode {
  const abilities = approval?.abilities.length === 0 ? ["only turn its input into output"] : approval?.abilities;
  return (
    <Card title="What it could do" aside={approval && APPROVALS[approval.state]}>
      <ul className="abilities">
        {abilities?.map((line, at) => (
          <li key={at}>
            <Dot />
            <span>
              <Words text={line} />
            </span>
          </li>
        ))}
      </ul>
      <Facts
        facts={{
          Declared: codes(permissions) || (permissions && "no permissions"),
          "Also allowed": codes(approval?.allow),
          Denied: codes(approval?.deny),
          Confirm: confirm && "A person confirms each call",
        }}
      />
    </Card>
  );
}

export function OriginCard({
  skill: { scope, source, path, signers, digest, owner },
}: {
  skill: SkillPage;
}): ReactNode {
  const isBundled = scope === "bundled";
  const signed = signers?.map(({ id, name, state }) => (
    <span key={id} className="row">
      {name} <span className="mono">{id.slice(0, 16)}</span>
      <Tag tone={state === "trusted" ? "good" : state === "revoked" ? "bad" : "warn"}>{state}</Tag>
    </span>
  ));
  return (
    <Card title="Origin">
      <Facts
        facts={{
          Source: source ?? (isBundled ? "Comes with Skillcell" : path && "A local folder, with no fetch on record"),
          Signer: !isBundled && signed && (signed.length > 0 ? signed : "Unsigned"),
          Owner: owner,
          Scope: scope,
          Folder: path && <span className="mono">{path}</span>,
          Digest: <span className="mono">{digest}</span>,
        }}
      />
    </Card>
  );
}
