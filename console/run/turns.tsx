import type { ReactNode } from "react";
import type { ModelNotes, Tokens, TurnNote } from "../../src/contract/model.js";
import { cost, count } from "../parts/format.js";
import { Card } from "../parts/page.js";
import { Tag } from "../parts/tags.js";

const inWords = ({ input, output }: Tokens): string => `${count(input)} tokens in, ${count(output)} out`;

function Turn({ turn, number }: { turn: TurnNote; number: number }): ReactNode {
  const { model, tokens, ending, tools, cached, estimated, asked, said } = turn;
  const facts = [
    model,
    cached ? "from the cache" : `${estimated ? "about " : ""}${inWords(tokens)}`,
    turn.cost && `cost ${cost(turn.cost)}`,
  ];
  return (
    <li className="turn">
      <div className="row">
        <strong>Turn {number}</strong>
        <Tag tone={ending === "answer" ? "good" : ending === "tools" ? "plain" : "bad"}>
          {tools ? `called ${tools.join(", ")}` : ending.replace("_", " ")}
        </Tag>
        <span className="muted">{facts.filter(Boolean).join(" · ")}</span>
      </div>
      {asked && (
        <blockquote>
          <span className="label">Sent</span>
          {asked}
        </blockquote>
      )}
      {said && (
        <blockquote className="said">
          <span className="label">Model</span>
          {said}
        </blockquote>
      )}
    </li>
  );
}

export function Turns({ notes: { turns = [], tokens } }: { notes: ModelNotes }): ReactNode {
  if (turns.length === 0) return null;
  return (
    <Card title="Model turns" aside={tokens && <span className="muted">{inWords(tokens)}</span>}>
      <ol className="lines">
        {turns.map((turn, at) => (
          <Turn key={at} turn={turn} number={at + 1} />
        ))}
      </ol>
    </Card>
  );
}
