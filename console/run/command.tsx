import type { ReactNode } from "react";
import type { ExecOutput } from "../../src/contract/exec.js";
import type { Run } from "../api/answers.js";
import { Code } from "../parts/code.js";
import { Card } from "../parts/page.js";
import { Tag } from "../parts/tags.js";

/** A program may colour its output for a terminal, and a page would show those codes as text. */
const COLOURS = new RegExp(`${String.fromCharCode(27)}\\[[\\d;]*m`, "g");

function Stream({ name, text }: { name: string; text: string | undefined }): ReactNode {
  return (
    text && (
      <>
        <h3 className="stream-name">{name}</h3>
        <Code label={name.toLowerCase()} text={text.replace(COLOURS, "")} />
      </>
    )
  );
}

/** The command line of an `exec` run, and what it printed. */
export function CommandCard({ run: { command, output, error, status } }: { run: Run }): ReactNode {
  if (command === undefined) return null;
  const {
    exitCode = status === "ok" ? 0 : undefined,
    stdout,
    stderr,
  } = (output ?? error?.details ?? {}) as Partial<ExecOutput>;
  const ending = exitCode !== undefined && <Tag tone={exitCode === 0 ? "good" : "bad"}>exit status {exitCode}</Tag>;
  return (
    <Card title="Command" aside={ending}>
      <Code label="the command line" text={command} />
      <Stream name="Standard output" text={stdout} />
      <Stream name="Standard error" text={stderr} />
      {stdout === "" && stderr === "" && <p className="muted">It printed nothing.</p>}
      {stdout === undefined && exitCode !== undefined && (
        <p className="muted">
          Its output was not kept. Add <code>--record</code> to keep it, or set <code>history.payloads: all</code>.
        </p>
      )}
    </Card>
  );
}
