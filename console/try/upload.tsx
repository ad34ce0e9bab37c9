import { File as FileIcon, FileUp, X } from "lucide-react";
import { type ReactNode, useRef } from "react";
import { formatPath } from "../../src/contract/json.js";
import { size } from "../parts/format.js";
import { type ControlProps, Typed } from "./controls.js";
import { type Control, controlsIn, fileOf } from "./form-model.js";

/** The body of a call. With files it is multipart, so that the browser streams them from the disk. */
export function bodyOf(input: unknown, form: Control | undefined): string | FormData {
  const chosen = (form ? controlsIn(form) : []).filter((control) => control.kind === "text" && fileOf(control));
  if (chosen.length === 0) return JSON.stringify(input);
  const body = new FormData();
  body.append("input", JSON.stringify(input));
  for (const control of chosen) body.append(String(control.path[0]), fileOf(control) as File);
  return body;
}

/** A path field. It holds either a path on the server or a file from this computer. */
export function PathOrFile({ control, isInvalid, onChange }: ControlProps<Control & { text: string }>): ReactNode {
  const picker = useRef<HTMLInputElement>(null);
  const [file, name] = [fileOf(control), formatPath(control.path)];
  return (
    <div className="path-or-file">
      {file ? (
        <output id={control.id} className="chosen-file">
          <FileIcon />
          <span className="mono">{file.name}</span>
          <span className="muted">{size(file.size)}</span>
        </output>
      ) : (
        <Typed control={control} isInvalid={isInvalid} onChange={onChange} />
      )}
      <button
        type="button"
        className="button"
        aria-label={file ? `Clear the file for ${name}` : `Upload a file for ${name}`}
        onClick={() => (file ? onChange({}) : picker.current?.click())}
      >
        {file ? <X /> : <FileUp />}
        {file ? "Clear" : "Upload"}
      </button>
      <input
        ref={picker}
        type="file"
        hidden
        onChange={({ target }) => {
          if (target.files?.[0]) onChange({ file: target.files[0] });
          // Without this, choosing the same file again would raise no event.
          target.value = "";
        }}
      />
    </div>
  );
}
