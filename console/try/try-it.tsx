import { type ReactNode, useEffect, useRef, useState } from "react";
import type { SkillPage } from "../api/answers.js";
import { segment, useApi } from "../api/client.js";
import { Page } from "../parts/page.js";
import { Loaded, Words } from "../parts/states.js";
import { KindMark, Tag } from "../parts/tags.js";
import { to, usePathPart } from "../shell/addresses.js";
import { ActionsCard } from "../skill/actions-card.js";
import { ApprovalNotice } from "../skill/approval.js";
import { InputCard } from "./input-card.js";
import { Outcome } from "./outcome.js";
import { useTrials } from "./trial.js";

/** How soon an edit to the skill shows. */
const WATCH_MS = 1500;

function Edited({ digest }: { digest: string }): ReactNode {
  const [first] = useState(digest);
  return <span role="status">{digest !== first && <Tag tone="good">reloaded after an edit</Tag>}</span>;
}

export default function TryIt(): ReactNode {
  const name = usePathPart(2);
  const answer = useApi<SkillPage>(`/skills/${segment(name)}`, {
    refreshInterval: WATCH_MS,
    // A skill that is half edited may be broken or missing.
    onErrorRetry: (_error, _path, _config, retry, options) => setTimeout(retry, WATCH_MS, options),
  });
  const { trial } = useTrials(name);
  const skill = answer.data;
  const outcome = useRef<HTMLDivElement>(null);
  const result = trial?.result;
  useEffect(() => {
    const invalid = document.querySelector<HTMLElement>('.field [aria-invalid="true"]');
    if (invalid) invalid.focus();
    else if (result) outcome.current?.firstElementChild?.scrollIntoView({ block: "nearest" });
  }, [result]);
  return (
    <Page
      title={`Try ${name}`}
      back={{ href: to.skill(name), name }}
      mark={skill && <KindMark kind={skill.kind} />}
      tags={skill && <Edited digest={skill.digest} />}
      lead={skill && <Words text={skill.description} />}
    >
      <Loaded from={answer}>
        {(loaded) => (
          <>
            <ApprovalNotice name={loaded.name} state={loaded.callApproval} />
            <div className="columns bench">
              <div className="stack">
                {loaded.input !== undefined && <InputCard reference={name} schema={loaded.input} />}
                <ActionsCard skill={loaded} addressOf={to.test} />
              </div>
              <div className="stack" ref={outcome}>
                {loaded.input !== undefined && <Outcome trial={trial} skill={loaded} />}
              </div>
            </div>
          </>
        )}
      </Loaded>
    </Page>
  );
}
