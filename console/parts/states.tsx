import { CircleAlert, CircleCheck, Hexagon, Info, TriangleAlert } from "lucide-react";
import type { ReactNode } from "react";
import type { SWRResponse } from "swr";
import type { Failure } from "../../src/contract/errors.js";

const ICONS = { good: CircleCheck, bad: CircleAlert, warn: TriangleAlert, plain: Info };
export type Tone = keyof typeof ICONS;

/** Skillcell's messages put literals in backticks. */
export function Words({ text }: { text: string }): ReactNode {
  return text.split(/`([^`\n]+)`/).map((part, at) => (at % 2 ? <code key={at}>{part}</code> : part));
}

export function Notice({ tone, title, children }: { tone: Tone; title: ReactNode; children?: ReactNode }): ReactNode {
  const Icon = ICONS[tone];
  return (
    <div className={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon />
      <div>
        <strong>{title}</strong>
        {children}
      </div>
    </div>
  );
}

export function FailureNotice({ failure, children }: { failure: Failure; children?: ReactNode }): ReactNode {
  return (
    <Notice tone={failure.code === "cancelled" ? "plain" : "bad"} title={<Words text={failure.message} />}>
      {failure.hint && (
        <p>
          <Words text={failure.hint} />
        </p>
      )}
      <p className="mono">{failure.code}</p>
      {children}
    </Notice>
  );
}

export function Empty({ title, children }: { title: string; children: ReactNode }): ReactNode {
  return (
    <div className="empty">
      <Hexagon />
      <strong>{title}</strong>
      <p>{children}</p>
    </div>
  );
}

export function Loading(): ReactNode {
  return (
    <div className="loading" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

/** Renders loaded data. If a refresh fails, the stale data stays in view below the error. */
export function Loaded<Answer>({
  from,
  children,
}: {
  from: SWRResponse<Answer, Failure>;
  children: (answer: Answer) => ReactNode;
}): ReactNode {
  const { data, error, mutate } = from;
  return (
    <>
      {error && (
        <FailureNotice failure={error}>
          <button type="button" className="button" onClick={() => mutate()}>
            Try again
          </button>
        </FailureNotice>
      )}
      {data !== undefined ? children(data) : !error && <Loading />}
    </>
  );
}
