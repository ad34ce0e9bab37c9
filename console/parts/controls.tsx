import { ChevronLeft, ChevronRight } from "lucide-react";
import { type ReactNode, useEffect, useRef, useState } from "react";

const TYPING_MS = 150;

interface ChoiceProps<Value> {
  label: string;
  value: Value;
  /** Each value with its label. */
  choices: (readonly [Value, string])[];
  onChange: (value: Value) => void;
}

export function Select({ label, value, choices, onChange }: ChoiceProps<string>): ReactNode {
  const all = choices.some(([each]) => each === value) ? choices : [...choices, [value, value]];
  return (
    <select aria-label={label} value={value} onChange={(event) => onChange(event.target.value)}>
      {all.map(([each, words]) => (
        <option key={each} value={each}>
          {words}
        </option>
      ))}
    </select>
  );
}

export function Segments<Value extends string>({ label, value, choices, onChange }: ChoiceProps<Value>): ReactNode {
  return (
    <fieldset className="segments" aria-label={label}>
      {choices.map(([each, words]) => (
        <button key={each} type="button" aria-pressed={each === value} onClick={() => onChange(each)}>
          {words}
        </button>
      ))}
    </fieldset>
  );
}

export function Check({
  label,
  isOn,
  onChange,
}: {
  label: string;
  isOn: boolean;
  onChange: (isOn: boolean) => void;
}): ReactNode {
  return (
    <label className="check">
      <input type="checkbox" checked={isOn} onChange={(event) => onChange(event.target.checked)} />
      {label}
    </label>
  );
}

/** Calls `onChange` once the typing pauses. */
export function SearchBox({
  label,
  value = "",
  onChange,
}: {
  label: string;
  value?: string;
  onChange: (text: string) => void;
}): ReactNode {
  const [typed, setTyped] = useState<string>();
  const tell = useRef(onChange);
  tell.current = onChange;
  useEffect(() => {
    if (typed === undefined) return;
    const timer = setTimeout(() => {
      tell.current(typed);
      setTyped(undefined);
    }, TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  return (
    <input
      type="search"
      aria-label={label}
      placeholder={label}
      spellCheck={false}
      value={typed ?? value}
      onChange={(event) => setTyped(event.target.value)}
    />
  );
}

type PageLink = [words: string, go: (() => void) | false];

export function Pager({ words, back, on }: { words: string; back: PageLink; on: PageLink }): ReactNode {
  const goTo = (go: PageLink[1]) => () => {
    if (go) go();
    scrollTo(0, 0);
  };
  return (
    <div className="pager">
      <span role="status">{words}</span>
      {(back[1] || on[1]) && (
        <>
          <button type="button" className="button" disabled={!back[1]} onClick={goTo(back[1])}>
            <ChevronLeft />
            {back[0]}
          </button>
          <button type="button" className="button" disabled={!on[1]} onClick={goTo(on[1])}>
            {on[0]}
            <ChevronRight />
          </button>
        </>
      )}
    </div>
  );
}
