import { parsePatch, type StructuredPatch, type StructuredPatchHunk } from "diff";

const NEXT_FILE = "\ndiff --git ";

export interface DiffLine {
  kind: "added" | "removed" | "context" | "note";
  text: string;
  oldNumber?: number;
  newNumber?: number;
}

export interface FileDiff {
  path: string;
  /** What its lines do not show, such as that it is new or was renamed. */
  notes: string[];
  hunks: DiffLine[][];
  added: number;
  removed: number;
}

/** Nothing if the text is not a unified diff. If it `isCut`, its last file is left out. */
export function readDiff(text: string, isCut = false): FileDiff[] | undefined {
  // File by file, since the library does not say which have a binary patch.
  const parts = text.split(new RegExp(`(?=${NEXT_FILE})`)).slice(0, isCut ? -1 : undefined);
  try {
    const files = parts.flatMap((part) =>
      parsePatch(part)
        .filter((patch) => patch.newFileName !== undefined)
        .map((patch) => fileDiff(patch, part.includes("\nGIT binary patch\n"))),
    );
    return files.length > 0 || isCut ? files : undefined;
  } catch {
    return undefined;
  }
}

function fileDiff(patch: StructuredPatch, hasBinaryPatch: boolean): FileDiff {
  const [before, after] = [patch.oldFileName, patch.newFileName].map((name = "") =>
    patch.isGit ? name.replace(/^[ab]\//, "") : name,
  );
  const notes = [
    patch.isCreate && "new",
    patch.isDelete && "deleted",
    patch.isRename && `renamed from ${before}`,
    patch.isCopy && `copied from ${before}`,
    patch.oldMode && patch.newMode && `mode ${patch.oldMode} to ${patch.newMode}`,
    (patch.isBinary || hasBinaryPatch) && "binary",
  ];
  const hunks = patch.hunks.map(numberLines);
  const count = (kind: DiffLine["kind"]) => hunks.flat().filter((line) => line.kind === kind).length;
  return {
    path: (after === "/dev/null" ? before : after)!,
    notes: notes.filter((note) => typeof note === "string"),
    hunks,
    added: count("added"),
    removed: count("removed"),
  };
}

function numberLines({ lines, oldStart, newStart }: StructuredPatchHunk): DiffLine[] {
  let [oldNumber, newNumber] = [oldStart, newStart];
  // Carriage returns stay only where they tell lines apart.
  const isAllCrlf = lines.every((line) => line.endsWith("\r") || line.startsWith("\\"));
  return lines.map((line): DiffLine => {
    const text = isAllCrlf ? line.slice(1).replace(/\r$/, "") : line.slice(1);
    switch (line[0]) {
      case "+":
        return { kind: "added", text, newNumber: newNumber++ };
      case "-":
        return { kind: "removed", text, oldNumber: oldNumber++ };
      case "\\":
        return { kind: "note", text: text.trim() };
      default:
        return { kind: "context", text, oldNumber: oldNumber++, newNumber: newNumber++ };
    }
  });
}
