/** What a form calls each of the API's fields. In a list, `[]` stands for the index and `#` for the entry's number. */
export type FieldNames = Record<string, string>;

/** The API begins a refusal with the field's path, such as `'skills[0].name'`, which no form shows. */
export function inFormWords(message: string, names: FieldNames): string {
  return message.replace(/^'([^']+)'/, (quoted, path: string) => {
    const key = path.replace(/\[\d+\]/g, "[]");
    const index = Number(/\[(\d+)\]/.exec(path)?.[1]);
    return Object.hasOwn(names, key) ? names[key]!.replace("#", `${index + 1}`) : quoted;
  });
}

/** The attributes of an input that needs more than spaces. */
export const NOT_BLANK = { required: true, pattern: ".*\\S.*", title: "It cannot be blank." };
