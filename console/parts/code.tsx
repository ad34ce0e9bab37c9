import { Check, Copy, Download } from "lucide-react";
import { type ReactNode, useState } from "react";
import { count } from "./format.js";
import { Scroller } from "./table.js";

const MOST_SHOWN = 40_000;
const JSON_TOKEN = /("(?:[^"\\]|\\.)*":?|\b(?:true|false|null)\b|-?\d[\d.e+-]*)/;

export function download(name: string, content: string | Blob): void {
  const href = URL.createObjectURL(new Blob([content], { type: "application/octet-stream" }));
  Object.assign(document.createElement("a"), { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}

/** A browser offers its clipboard only to a page on loopback or HTTPS. */
function CopyButton({ text, label }: { text: string; label: string }): ReactNode {
  const [isCopied, setCopied] = useState(false);
  const copy = async () => {
    await navigator.clipboard.writeText(text);
    setCopied(true);
    setTimeout(setCopied, 1500, false);
  };
  return (
    isSecureContext && (
      <button
        type="button"
        className="button icon"
        aria-label={isCopied ? "Copied" : `Copy ${label}`}
        title="Copy"
        onClick={copy}
      >
        {isCopied ? <Check /> : <Copy />}
      </button>
    )
  );
}

function coloured(json: string): ReactNode {
  return json.split(JSON_TOKEN).map((part, at) => {
    const kind = part.endsWith(":") ? "key" : part.startsWith('"') ? "text" : "literal";
    return at % 2 ? (
      <span key={at} className={`json-${kind}`}>
        {part}
      </span>
    ) : (
      part
    );
  });
}

export function Code({ label, text, isJson }: { label: string; text: string; isJson?: boolean }): ReactNode {
  const isCut = text.length > MOST_SHOWN;
  return (
    <div className="code">
      <CopyButton text={text} label={label} />
      <Scroller label={label} className="code-text">
        <pre>{isCut ? text.slice(0, MOST_SHOWN).toWellFormed() : isJson ? coloured(text) : text}</pre>
      </Scroller>
      {isCut && (
        <button type="button" className="button" onClick={() => download(isJson ? "value.json" : "value.txt", text)}>
          <Download />
          Download all {count(text.length)} characters
        </button>
      )}
    </div>
  );
}

export function Json({ label, value }: { label: string; value: unknown }): ReactNode {
  return <Code label={label} text={JSON.stringify(value, undefined, 2)} isJson />;
}
