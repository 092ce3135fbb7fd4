const NAMED = new Map(
  Object.entries({ amp: "&", lt: "<", gt: ">", quot: '"', apos: "'", nbsp: "\u00a0", ndash: "–", mdash: "—" }),
);

/** The Markdown lexer leaves character references for an HTML parser, which never sees this text. */
export function decodeEntities(text: string): string {
  return text.replace(/&(?:#(\d{1,7}|x[\da-f]{1,6})|([a-z]{2,6}));/gi, (whole, number?: string, name?: string) => {
    if (name) return NAMED.get(name) ?? whole;
    const point = Number(`0${number}`);
    return point > 0 && point <= 0x10ffff ? String.fromCodePoint(point) : whole;
  });
}
