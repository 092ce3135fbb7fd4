import assert from "node:assert/strict";
import { test } from "node:test";
import { path } from "../src/api/http.ts";
import { argumentChanges, gist, listArguments, reveal } from "../src/lib/arguments.ts";
import { readCsv, writeCsv } from "../src/lib/csv.ts";
import { decodeEntities } from "../src/lib/entities.ts";
import { dollars, duration, size } from "../src/lib/format.ts";
import { lex } from "../src/lib/lexing.ts";
import { safeLink } from "../src/lib/links.ts";

test("only web and mail addresses become links", () => {
  for (const good of ["https://example.com/a?b#c", "http://example.com/", "mailto:a@example.com"]) {
    assert.equal(safeLink(good), good);
  }
  const scripts = ["javascript:alert(1)", " JaVa\tScript:alert(1)", "data:text/html,x", "blob:http://a/b"];
  for (const bad of [...scripts, "file:///etc/passwd", "//example.com", "/v1/auth/oidc", "#/keys", ""]) {
    assert.equal(safeLink(bad), undefined, bad);
  }
});

test("an id cannot leave its place in a path", () => {
  assert.equal(path`/v1/sessions/${"../keys?x#"}/turns`, "/v1/sessions/..%2Fkeys%3Fx%23/turns");
});

test("character references are decoded once", () => {
  assert.equal(decodeEntities("&lt;a&gt; &amp;lt; &#65;&#x1F600; &#9999999; &nope;"), "<a> &lt; A😀 &#9999999; &nope;");
});

test("CSV keeps any text, and no cell is a formula", () => {
  const texts = ['say "hi", twice', "two\r\nlines", "", "naïve"];
  const formulas = ["=1+1", "+1", "-1", "@SUM(A1)", "\tx", "\rx", "=1\n+1"];
  const csv = writeCsv([...texts, ...formulas].map((text) => ({ text, none: null })));
  const expected = [...texts, ...formulas.map((text) => `'${text}`)].map((text) => [text, ""]);
  assert.deepEqual(readCsv(csv, 99), [["text", "none"], ...expected]);
});

test("reading CSV stops at the limit and survives a cut", () => {
  assert.deepEqual(readCsv("a\nb\nc\n", 2), [["a"], ["b"]]);
  assert.deepEqual(readCsv('a\t5" nail\t"cut', 9, "\t"), [["a", '5" nail', "cut"]]);
});

test("a CSV's delimiter is found, whatever its numbers hold", () => {
  const rows = [
    ["Artikel", "Preis"],
    ["Äpfel", "1,50"],
    ["Birnen", "2,75"],
  ];
  for (const delimiter of [";", "\t", "|"]) {
    assert.deepEqual(readCsv(rows.map((row) => `${row.join(delimiter)}\r\n`).join(""), 9), rows);
  }
});

test("an approval sends what was changed, and null for what was deleted", () => {
  const original = { command: "sleep 3", timeout: 1, shell: null, flags: ["a"] };
  assert.deepEqual(argumentChanges(original, { command: "ls", shell: null, flags: ["a"], constructor: 1 }), {
    command: "ls",
    timeout: null,
    constructor: 1,
  });
});

test("arguments read well, whole or not", () => {
  assert.equal(gist('{"description": "List", "command": "ls\\n  -l"}'), "ls -l");
  assert.equal(gist('{"comm'), '{"comm');
  assert.deepEqual(listArguments('{"a": "x\\ny", "b": 1}'), [
    ["a", "x\ny"],
    ["b", "1"],
  ]);
  assert.equal(reveal("rm\u202e\r-rf\n\tok"), "rm\\u{202e}\\u{d}-rf\n\tok");
});

test("figures keep the digits that matter", () => {
  assert.deepEqual([0.000396, 12.5, null].map(dollars), ["$0.0004", "$12.50", "–"]);
  assert.deepEqual([1234, 59_600, 3_720_000].map(duration), ["1.2 s", "1 min 0 s", "1 h 2 min"]);
  assert.deepEqual([0, 999, 1500, 10_000_000].map(size), ["0 B", "999 B", "1.5 kB", "10 MB"]);
});

test("Markdown that would swamp the lexer is left unformatted", () => {
  const table = (columns: number, rows: number) =>
    `${"|a".repeat(columns)}\n${"|-".repeat(columns)}\n${"b\n".repeat(rows)}`;
  assert.equal(lex(table(8, 500))?.[0]?.type, "table");
  for (const text of [table(5000, 10_000), "*a ".repeat(5000), ">".repeat(50_000), "a".repeat(70_000)]) {
    assert.equal(lex(text), undefined);
  }
});
