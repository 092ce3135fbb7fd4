import Papa from "papaparse";

export type Cell = string | number | boolean | null;

/** A spreadsheet would run a cell that starts so. The library's own pattern misses one of several lines. */
const FORMULA = /^[=+\-@\t\r]/;

export function writeCsv(rows: Record<string, Cell>[]): string {
  return `${Papa.unparse(rows, { escapeFormulae: FORMULA })}\r\n`;
}

/** Without a `delimiter`, the library detects it. */
export function readCsv(text: string, maxRows: number, delimiter?: string): string[][] {
  return Papa.parse<string[]>(text, { delimiter, preview: maxRows, skipEmptyLines: true }).data;
}
