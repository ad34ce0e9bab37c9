import { type ReactNode, useEffect, useRef, useState } from "react";
import { messageOf } from "../../src/contract/errors.js";
import { TextBox } from "./text-box.js";

interface JsonBoxProps {
  id: string;
  label?: string;
  value: unknown;
  rows: number;
  /** Whether text that is not valid JSON is accepted as a string. */
  takesText?: boolean;
  onChange: (value: unknown) => void;
}

const written = (value: unknown): string => JSON.stringify(value, undefined, 2) ?? "";

/** A text area for JSON. While the text is invalid, the enclosing form cannot be submitted. */
export function JsonBox({ id, label, value, rows, takesText, onChange }: JsonBoxProps): ReactNode {
  const [typed, setTyped] = useState<{ text: string; means: string; problem: string }>();
  const now = written(value);
  const { text, problem } = typed?.means === now ? typed : { text: now, problem: "" };
  const box = useRef<HTMLTextAreaElement>(null);
  useEffect(() => box.current?.setCustomValidity(problem), [problem]);
  function change(next: string): void {
    let read: unknown = next;
    try {
      read = next.trim() === "" ? undefined : JSON.parse(next.trim());
    } catch (error) {
      if (!takesText) {
        setTyped({ text: next, means: now, problem: `This is not JSON: ${messageOf(error)}` });
        return;
      }
    }
    setTyped({ text: next, means: written(read), problem: "" });
    onChange(read);
  }
  return (
    <>
      <TextBox
        id={id}
        ref={box}
        aria-label={label}
        aria-invalid={problem !== ""}
        placeholder={takesText ? "Text or JSON" : "JSON"}
        value={text}
        rows={rows}
        onChange={change}
      />
      {problem && <p className="field-error">{problem}</p>}
    </>
  );
}
