import { useState } from "preact/hooks";
import { readStart } from "../api/files.ts";
import { useLoad } from "../hooks/load.ts";
import { readCsv } from "../lib/csv.ts";
import { size } from "../lib/format.ts";
import { extensionOf } from "../lib/paths.ts";
import { Segments } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { Await, Empty, Notice } from "../ui/states.tsx";
import { Code } from "./code.tsx";
import { Diff } from "./diff.tsx";
import { Markdown } from "./markdown.tsx";

const MAX_TEXT_BYTES = 500_000;
const MAX_IMAGE_BYTES = 10_000_000;
const MAX_ROWS = 500;
const MAX_COLUMNS = 50;
const IMAGES = new Map(
  Object.entries({ png: "png", jpg: "jpeg", jpeg: "jpeg", gif: "gif", webp: "webp", avif: "avif", svg: "svg+xml" }),
);

export function Preview({ filename, url, onClose }: { filename: string; url: string; onClose: () => void }) {
  const extension = extensionOf(filename);
  const [view, setView] = useState<"rendered" | "source">("rendered");
  const imageType = view === "rendered" && IMAGES.get(extension);
  const actions = (
    <>
      {["md", "markdown", "csv", "tsv", "svg", "diff", "patch"].includes(extension) && (
        <Segments label="View" options={{ rendered: "Preview", source: "Source" }} value={view} onChange={setView} />
      )}
      <a class="button" href={url} download>
        <Icon name="download" /> Download
      </a>
    </>
  );
  return (
    <Dialog title={filename} onClose={onClose} actions={actions} isWide>
      {imageType ? (
        <Picture url={url} type={`image/${imageType}`} filename={filename} />
      ) : view === "rendered" && ["diff", "patch"].includes(extension) ? (
        <Diff url={url} />
      ) : (
        <Text url={url} extension={extension} isSource={view === "source"} />
      )}
    </Dialog>
  );
}

function NoPreview({ why }: { why: string }) {
  return (
    <Empty icon="file" title="No preview">
      <p>{why} You can still download it.</p>
    </Empty>
  );
}

function Picture({ url, type, filename }: { url: string; type: string; filename: string }) {
  const [isBroken, setBroken] = useState(false);
  const image = useLoad(url, async (signal) => {
    const { blob, isCut } = await readStart(url, MAX_IMAGE_BYTES, signal);
    return isCut ? null : dataUrl(new Blob([blob], { type }));
  });
  if (isBroken) return <NoPreview why="This is not a readable image." />;
  return (
    <Await value={image}>
      {(source) =>
        source ? (
          <img class="picture" src={source} alt={filename} onError={() => setBroken(true)} />
        ) : (
          <NoPreview why={`The image is larger than ${size(MAX_IMAGE_BYTES)}.`} />
        )
      }
    </Await>
  );
}

/** Not a blob URL, which would have the console's origin if an SVG were opened in a tab of its own. */
function dataUrl(blob: Blob): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve(reader.result as string);
    reader.onerror = () => reject(new Error("The image cannot be read."));
    reader.readAsDataURL(blob);
  });
}

function Text({ url, extension, isSource }: { url: string; extension: string; isSource: boolean }) {
  const content = useLoad(url, async (signal) => {
    const { blob, isCut } = await readStart(url, MAX_TEXT_BYTES, signal);
    return { text: await blob.text(), isCut };
  });
  const show = (text: string) => {
    if (!isSource && ["md", "markdown"].includes(extension)) return <Markdown text={text} />;
    if (!isSource && ["csv", "tsv"].includes(extension)) return <Sheet text={text} isTabbed={extension === "tsv"} />;
    return <Code text={text} label={extension} />;
  };
  return (
    <Await value={content}>
      {({ text, isCut }) => {
        if (text === "") return <NoPreview why="The file is empty." />;
        if (text.includes("\0")) return <NoPreview why="This is not a text file, or not one in UTF-8." />;
        return (
          <>
            {isCut && <Notice tone="warn">Only the first {size(MAX_TEXT_BYTES)} are shown.</Notice>}
            {text.slice(0, isCut ? -1 : undefined).includes("\ufffd") && (
              <Notice tone="warn">This file is not in UTF-8, so some of its letters show as �.</Notice>
            )}
            {show(text)}
          </>
        );
      }}
    </Await>
  );
}

function Sheet({ text, isTabbed }: { text: string; isTabbed: boolean }) {
  const [header = [], ...rows] = readCsv(text, MAX_ROWS + 2, isTabbed ? "\t" : undefined);
  const isCut = rows.length > MAX_ROWS || [header, ...rows].some((row) => row.length > MAX_COLUMNS);
  return (
    <>
      {isCut && (
        <Notice tone="warn">
          At most {MAX_ROWS} rows and {MAX_COLUMNS} columns are shown.
        </Notice>
      )}
      <div class="card scroll">
        <table>
          <thead>
            <tr>
              {header.slice(0, MAX_COLUMNS).map((cell) => (
                <th>{cell}</th>
              ))}
            </tr>
          </thead>
          <tbody>
            {rows.slice(0, MAX_ROWS).map((row) => (
              <tr>
                {row.slice(0, MAX_COLUMNS).map((cell) => (
                  <td>{cell}</td>
                ))}
              </tr>
            ))}
          </tbody>
        </table>
      </div>
    </>
  );
}
