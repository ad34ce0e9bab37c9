import { Download } from "lucide-react";
import { type ReactNode, useEffect, useState } from "react";
import { type Failure, toFailure } from "../../src/contract/errors.js";
import type { OutputFile } from "../../src/contract/files.js";
import { KB, MB } from "../../src/contract/units.js";
import { request, segment } from "../api/client.js";
import { Code, download } from "../parts/code.js";
import { count, several, size, When } from "../parts/format.js";
import { Card } from "../parts/page.js";
import { FailureNotice } from "../parts/states.js";

/** An SVG file can hold a script, so it is shown as text. */
const PICTURE = /^image\/(?:png|jpeg|gif|webp|avif|bmp)$/;
const TEXT = /^text\/|[/+](?:json|xml|yaml)$/;
const PREVIEW = { pictureBytes: 20 * MB, textBytes: 16 * KB, openAtFirst: 4 };
const PAGE = 50;

const nameOf = (path: string): string => path.slice(path.lastIndexOf("/") + 1);
const addressOf = (run: string, { path }: OutputFile): string =>
  `/runs/${segment(run)}/files/${encodeURIComponent(path.toWellFormed())}`;

function kindOf({ mediaType, size: bytes }: OutputFile): "picture" | "text" | undefined {
  if (bytes === 0) return undefined;
  if (PICTURE.test(mediaType)) return bytes <= PREVIEW.pictureBytes ? "picture" : undefined;
  return TEXT.test(mediaType) ? "text" : undefined;
}

/** The file is fetched by script, because an `<img>` cannot send a token. */
function Preview({ run, file }: { run: string; file: OutputFile }): ReactNode {
  const [shown, setShown] = useState<{ url?: string; text?: string; failure?: Failure; isBroken?: boolean }>({});
  const [address, isPicture] = [addressOf(run, file), kindOf(file) === "picture"];
  useEffect(() => {
    const leaving = new AbortController();
    async function load(): Promise<void> {
      const headers = isPicture ? undefined : { range: `bytes=0-${PREVIEW.textBytes - 1}` };
      const blob = await (await request(address, { headers, signal: leaving.signal })).blob();
      if (!isPicture) return setShown({ text: await blob.text() });
      leaving.signal.throwIfAborted();
      const url = URL.createObjectURL(blob);
      leaving.signal.addEventListener("abort", () => URL.revokeObjectURL(url));
      setShown({ url });
    }
    load().catch((error) => leaving.signal.aborted || setShown({ failure: toFailure(error) }));
    return () => leaving.abort();
  }, [address, isPicture]);
  const { url, text, failure, isBroken } = shown;
  if (failure) return <FailureNotice failure={failure} />;
  if (isBroken) return <p className="muted">This is not a picture that the browser can show.</p>;
  if (url) return <img className="picture" src={url} alt={file.path} onError={() => setShown({ isBroken: true })} />;
  return (
    text !== undefined && (
      <>
        <Code label={`the text of ${file.path}`} text={text} />
        {file.size > PREVIEW.textBytes && (
          <p className="muted">Its first {size(PREVIEW.textBytes)}. Save it for the rest.</p>
        )}
      </>
    )
  );
}

function FileRow({ run, file, isOpenAtFirst }: { run: string; file: OutputFile; isOpenAtFirst: boolean }): ReactNode {
  const [isOpen, setOpen] = useState(isOpenAtFirst);
  const [saving, setSaving] = useState<{ isBusy?: boolean; failure?: Failure }>({});
  async function save(): Promise<void> {
    if (saving.isBusy) return;
    setSaving({ isBusy: true });
    try {
      download(nameOf(file.path), await (await request(addressOf(run, file))).blob());
      setSaving({});
    } catch (error) {
      setSaving({ failure: toFailure(error) });
    }
  }
  return (
    <li>
      <div className="file-head">
        <span className="file-name">
          <span className="mono" title={file.path}>
            {file.path.startsWith("/") ? nameOf(file.path) : file.path}
          </span>
          <span className="muted">{size(file.size)}</span>
        </span>
        {kindOf(file) && (
          <button
            type="button"
            className="button quiet"
            aria-label={`${isOpen ? "Hide" : "Preview"} ${file.path}`}
            onClick={() => setOpen(!isOpen)}
          >
            {isOpen ? "Hide" : "Preview"}
          </button>
        )}
        <button
          type="button"
          className="button"
          aria-label={`Save ${file.path}`}
          aria-busy={saving.isBusy}
          onClick={save}
        >
          <Download />
          Save
        </button>
      </div>
      {saving.failure && <FailureNotice failure={saving.failure} />}
      {isOpen && kindOf(file) && <Preview run={run} file={file} />}
    </li>
  );
}

interface FilesCardProps {
  run: string;
  files?: OutputFile[];
  leftOut?: number;
  expiresAt?: string;
}

/** The files that a run wrote, as they were when it ended. */
export function FilesCard({ run, files = [], leftOut = 0, expiresAt }: FilesCardProps): ReactNode {
  const [most, setMost] = useState(PAGE);
  if (files.length + leftOut === 0) return null;
  const opened = files.filter((file) => kindOf(file) === "picture").slice(0, PREVIEW.openAtFirst);
  const expiry = expiresAt && (
    <span className="muted">
      Kept until <When at={expiresAt} />
    </span>
  );
  return (
    <Card title="Files" aside={expiry}>
      <ul className="files">
        {files.slice(0, most).map((file) => (
          <FileRow key={`${run}/${file.path}`} run={run} file={file} isOpenAtFirst={opened.includes(file)} />
        ))}
      </ul>
      {files.length > most && (
        <button type="button" className="button" onClick={() => setMost(files.length)}>
          Show all {count(files.length)}
        </button>
      )}
      {leftOut > 0 && <p className="muted">{several(leftOut, "file")} cannot be fetched. The log says why.</p>}
    </Card>
  );
}
