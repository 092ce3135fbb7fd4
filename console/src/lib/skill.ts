import type { Bundle } from "../api/types.ts";

export const SKILL_FILE = "SKILL.md";

/** The skill's SKILL.md, if its files are at hand and that one is text. */
export function textOf({ files }: Bundle): string | undefined {
  const file = files?.find(({ path }) => path === SKILL_FILE);
  return file && "content" in file ? file.content : undefined;
}

/** Whether its front matter has a description, on the key's own line or on indented ones below it. */
export function isDescribed(text: string): boolean {
  const frontMatter = /^\ufeff?---[ \t]*\r?\n(.*?)^---/ms.exec(text);
  const value =
    frontMatter?.index === 0 && /^["']?description["']? *:(.*(?:\r?\n(?:[ \t].*)?)*)/m.exec(frontMatter[1]!)?.[1];
  return !!value && /[\p{L}\p{N}]/u.test(value);
}

/** With the front matter's name changed, if that was the folder's. */
export function renamed(text: string, from: string, to: string): string {
  return text.replace(/^name: ?(.*)$/m, (line, name) => (name === from ? `name: ${to}` : line));
}
