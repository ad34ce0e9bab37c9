import { FileUp, X } from "lucide-react";
import { type ComponentProps, type ReactNode, useRef, useState } from "react";
import { MAX_INPUT_BYTES } from "../../src/contract/limits.js";
import { count, size } from "../parts/format.js";

/** A browser lays out all of a text area's text, which takes seconds for megabytes. A longer text is only summed up. */
const MOST_EDITED = 200_000;
const MOST_ROWS = 18;

type TextBoxProps = Omit<ComponentProps<"textarea">, "onChange" | "value" | "rows"> & {
  value: string;
  /** With more than one row, the box also offers to load a file. */
  rows: number;
  onChange: (text: string) => void;
};

export function TextBox({ value, rows, onChange, ...rest }: TextBoxProps): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const [problem, setFault] = useState("");
  const isLong = value.length > MOST_EDITED;
  async function load(file: File | undefined): Promise<void> {
    if (!file) return;
    const isTooLarge = file.size > MAX_INPUT_BYTES;
    setFault(isTooLarge ? `${file.name} is larger than ${size(MAX_INPUT_BYTES)}, the most that an input may be.` : "");
    if (!isTooLarge) onChange(await file.text());
  }
  return (
    <div className="text-box">
      <textarea
        {...rest}
        spellCheck={false}
        readOnly={isLong}
        wrap={rows > 1 ? "off" : "soft"}
        rows={Math.max(rows, value.slice(0, MOST_EDITED).split("\n", MOST_ROWS).length)}
        value={isLong ? `${value.slice(0, 4000).toWellFormed()}…` : value}
        onChange={(event) => onChange(event.target.value)}
        onPaste={(event) => {
          const pasted = event.clipboardData.getData("text/plain");
          if (pasted.length <= MOST_EDITED && !isLong) return;
          event.preventDefault();
          const { selectionStart, selectionEnd } = event.currentTarget;
          onChange(isLong ? pasted : value.slice(0, selectionStart) + pasted + value.slice(selectionEnd));
        }}
      />
      {(rows > 1 || isLong) && (
        <div className="row">
          <span className={problem ? "field-error" : "muted"}>
            {problem ||
              (value && `${count(value.length)} characters${isLong ? ". All are sent, and the first are shown." : ""}`)}
          </span>
          {value && (
            <button type="button" className="button quiet" onClick={() => onChange("")}>
              <X />
              Clear
            </button>
          )}
          <button type="button" className="button quiet" onClick={() => picker.current?.click()}>
            <FileUp />
            Load a file
          </button>
          <input
            ref={picker}
            type="file"
            hidden
            onChange={({ target }) =>
              load(target.files?.[0])
                .catch(() => setFault("That file cannot be read."))
                .finally(() => Object.assign(target, { value: "" }))
            }
          />
        </div>
      )}
    </div>
  );
}
