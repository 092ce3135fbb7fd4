// A tool call's arguments are JSON, unless they are a script or are still arriving.

const TELLING = ["command", "cmd", "file_path", "path", "pattern", "query", "url", "prompt", "description"];

export function parseObject(text: string): Record<string, unknown> | undefined {
  try {
    const value: unknown = JSON.parse(text);
    return value && typeof value === "object" && !Array.isArray(value) ? (value as Record<string, unknown>) : undefined;
  } catch {
    return undefined;
  }
}

/** What an approval must send for `edited` to run. The server merges it over `original`, and null removes. */
export function argumentChanges(original: object, edited: object): Record<string, unknown> {
  const before = new Map(Object.entries(original).map(([name, value]) => [name, JSON.stringify(value)]));
  const changed = Object.entries(edited).filter(([name, value]) => before.get(name) !== JSON.stringify(value));
  const removed = [...before.keys()].filter((name) => !Object.hasOwn(edited, name));
  return { ...Object.fromEntries(removed.map((name) => [name, null])), ...Object.fromEntries(changed) };
}

/** One line that says what the call is about. */
export function gist(text: string): string {
  const fields = parseObject(text);
  const values = fields ? [...TELLING.map((name) => fields[name]), ...Object.values(fields)] : [text];
  const found = values.find((value) => typeof value === "string") ?? "";
  return found.slice(0, 200).replace(/\s+/g, " ").trim();
}

/** Each argument's name and text, so that commands and code show without JSON's escapes. */
export function listArguments(text: string): [string, string][] {
  const fields = parseObject(text);
  if (!fields) return text ? [["input", text]] : [];
  const show = (value: unknown) => (typeof value === "string" ? value : JSON.stringify(value, null, 2));
  return Object.entries(fields).map(([name, value]) => [name, show(value)]);
}

/** Spells out characters that hide or reorder text, so that nobody approves what they could not see. */
export function reveal(text: string): string {
  return text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (hidden) => `\\u{${hidden.codePointAt(0)!.toString(16)}}`);
}
