import { Lexer, type Token } from "marked";

// The lexer's time and memory can grow much faster than its input.
const MAX_CHARACTERS = 60_000;
const MAX_MARKS_IN_A_BLOCK = 1500;
const MAX_CELLS = 30_000;

/** Nothing for Markdown that is too costly to format. */
export function lex(text: string): Token[] | undefined {
  if (text.length > MAX_CHARACTERS) return undefined;
  const blocks = text.split(/\r?\n\r?\n/);
  const isDense = (block: string) => (block.match(/[*_~[<]/g)?.length ?? 0) > MAX_MARKS_IN_A_BLOCK;
  if (blocks.some(isDense) || blocks.reduce((sum, block) => sum + cells(block), 0) > MAX_CELLS) return undefined;
  try {
    return Lexer.lex(text, { gfm: true, breaks: true });
  } catch {
    return undefined;
  }
}

/** A table's short rows are filled up to the width of its header. */
function cells(block: string): number {
  const lines = block.split(/\r\n?|\n/);
  return lines.length * lines.reduce((widest, line) => Math.max(widest, line.split("|").length - 1), 0);
}
