import { Binary, BookOpen, Braces, Globe, MessageSquareText, Terminal, Workflow } from "lucide-react";
import type { ReactNode } from "react";
import type { Kind } from "../../src/contract/contract.js";
import type { RunSummary } from "../../src/contract/record.js";
import type { Tone } from "./states.js";

export const KINDS = {
  js: { Icon: Braces, name: "JavaScript" },
  wasm: { Icon: Binary, name: "WebAssembly" },
  process: { Icon: Terminal, name: "Program" },
  prompt: { Icon: MessageSquareText, name: "Prompt" },
  workflow: { Icon: Workflow, name: "Workflow" },
  remote: { Icon: Globe, name: "Remote" },
  instructions: { Icon: BookOpen, name: "Instructions" },
} satisfies Record<Kind, object>;

export function KindMark({ kind }: { kind: Kind }): ReactNode {
  const { Icon, name } = KINDS[kind];
  return (
    <span className={`kind ${kind}`} role="img" aria-label={name} title={name}>
      <Icon />
    </span>
  );
}

export function Tag({ tone = "plain", children }: { tone?: Tone | "busy"; children: ReactNode }): ReactNode {
  return <span className={`tag ${tone}`}>{children}</span>;
}

export function RunStatus({ status, code }: Pick<RunSummary, "status" | "code">): ReactNode {
  if (status === "ok") return <Tag tone="good">ok</Tag>;
  if (status === "running") return <Tag tone="busy">running</Tag>;
  const tone = code === "cancelled" ? "plain" : !code || code === "confirmation_required" ? "warn" : "bad";
  return <Tag tone={tone}>{(code ?? status).replaceAll("_", " ")}</Tag>;
}
