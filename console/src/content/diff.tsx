import { useMemo, useState } from "preact/hooks";
import { readStart } from "../api/files.ts";
import { useLoad } from "../hooks/load.ts";
import { reveal } from "../lib/arguments.ts";
import { readDiff, type DiffLine, type FileDiff } from "../lib/diff.ts";
import { count, plural, size } from "../lib/format.ts";
import { highlightLines } from "../lib/highlight.ts";
import { extensionOf } from "../lib/paths.ts";
import { Icon } from "../ui/icon.tsx";
import { Await, Notice } from "../ui/states.tsx";
import { Code, Tokens } from "./code.tsx";
import { Gradual } from "./gradual.tsx";

const MAX_BYTES = 5_000_000;
const FILES_AT_ONCE = 200;
const LINES_AT_ONCE = 500;
const MAX_LINE_CHARACTERS = 2000;
/** Files start unfolded for as long as they have no more lines than this together. */
const MAX_UNFOLDED_LINES = 1500;
const SIGNS = { added: "+", removed: "−", context: "", note: "" };

export function Diff({ url }: { url: string }) {
  const diff = useLoad(url, async (signal) => {
    const { blob, isCut } = await readStart(url, MAX_BYTES, signal);
    const text = await blob.text();
    return { text, isCut, files: readDiff(text, isCut) };
  });
  return (
    <Await value={diff}>
      {({ text, isCut, files }) => (
        <>
          {isCut && (
            <Notice tone="warn">Only the files in the first {size(MAX_BYTES)} are shown. Download it for all.</Notice>
          )}
          {!files && <Notice tone="warn">This cannot be read as a diff, so it is shown as text.</Notice>}
          {files ? <ChangedFiles files={files} /> : <Code text={text} />}
        </>
      )}
    </Await>
  );
}

function ChangedFiles({ files }: { files: FileDiff[] }) {
  const sum = (kind: "added" | "removed") => files.reduce((sum, file) => sum + file[kind], 0);
  let room = MAX_UNFOLDED_LINES;
  const entries = files.map((file) => {
    const lines = file.hunks.reduce((sum, hunk) => sum + hunk.length, 0);
    const startsOpen = lines > 0 && lines <= room;
    if (startsOpen) room -= lines;
    return { file, startsOpen };
  });
  return (
    <div class="stack tight">
      <p class="row">
        {plural(files.length, "file")} changed <LineCounts added={sum("added")} removed={sum("removed")} />
      </p>
      <Gradual items={entries} step={FILES_AT_ONCE} noun="file">
        {(shown) => shown.map((entry) => <ChangedFile {...entry} />)}
      </Gradual>
    </div>
  );
}

function LineCounts({ added, removed }: { added: number; removed: number }) {
  return (
    <span class="line-counts">
      <span class="mark good">+{count(added)}</span> <span class="mark bad">−{count(removed)}</span>
    </span>
  );
}

function ChangedFile({ file, startsOpen }: { file: FileDiff; startsOpen: boolean }) {
  const [isOpen, setOpen] = useState(startsOpen);
  const lines = file.hunks.flat();
  return (
    <details class="diff card" open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        <Icon name="chevron" />
        <span>
          <code>{reveal(file.path)}</code> <small>{reveal(file.notes.join(", "))}</small>
        </span>
        {lines.length > 0 && <LineCounts {...file} />}
      </summary>
      {isOpen && lines.length === 0 && <small>It has no lines to show.</small>}
      {isOpen && lines.length > 0 && (
        <Gradual items={lines} step={LINES_AT_ONCE} noun="line">
          {(shown) => <Hunks file={file} lineCount={shown.length} />}
        </Gradual>
      )}
    </details>
  );
}

function Hunks({ file, lineCount }: { file: FileDiff; lineCount: number }) {
  const bodies = useMemo(() => {
    let left = lineCount;
    return file.hunks.map((hunk) => {
      const lines = hunk.slice(0, left);
      left -= lines.length;
      return lines.length > 0 && <Hunk lines={lines} language={extensionOf(file.path)} />;
    });
  }, [file, lineCount]);
  return <table>{bodies}</table>;
}

function visibleText({ text }: DiffLine): string {
  const hidden = text.length - MAX_LINE_CHARACTERS;
  return reveal(text.slice(0, MAX_LINE_CHARACTERS)) + (hidden > 0 ? `… (${plural(hidden, "more character")})` : "");
}

function Hunk({ lines, language }: { lines: DiffLine[]; language: string }) {
  // Each side is highlighted as the code that it was or has become.
  const sideOf = (number: "oldNumber" | "newNumber") => {
    const side = lines.filter((line) => line[number] !== undefined);
    const tokens = highlightLines(side.map(visibleText), language);
    return side.map((line, at) => [line, tokens[at]!] as const);
  };
  const tokens = new Map([...sideOf("oldNumber"), ...sideOf("newNumber")]);
  return (
    <tbody>
      {lines.map((line) => (
        <tr class={line.kind}>
          <td>{line.oldNumber}</td>
          <td>{line.newNumber}</td>
          <td>{SIGNS[line.kind]}</td>
          <td>
            <Tokens tokens={tokens.get(line) ?? [{ text: visibleText(line) }]} />
          </td>
        </tr>
      ))}
    </tbody>
  );
}
