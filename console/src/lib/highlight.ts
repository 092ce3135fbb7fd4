// lowlight gives highlight.js's result as a tree, so no HTML is ever made or parsed.
import bash from "highlight.js/lib/languages/bash";
import diff from "highlight.js/lib/languages/diff";
import dockerfile from "highlight.js/lib/languages/dockerfile";
import go from "highlight.js/lib/languages/go";
import ini from "highlight.js/lib/languages/ini";
import java from "highlight.js/lib/languages/java";
import javascript from "highlight.js/lib/languages/javascript";
import json from "highlight.js/lib/languages/json";
import python from "highlight.js/lib/languages/python";
import rust from "highlight.js/lib/languages/rust";
import sql from "highlight.js/lib/languages/sql";
import typescript from "highlight.js/lib/languages/typescript";
import xml from "highlight.js/lib/languages/xml";
import yaml from "highlight.js/lib/languages/yaml";
import { createLowlight } from "lowlight";

// A grammar's time can grow much faster than its input. That of C takes seconds even within these, so it is left out.
const MAX_CHARACTERS = 20_000;
const MAX_LINE_CHARACTERS = 500;

const GRAMMARS = {
  bash,
  diff,
  dockerfile,
  go,
  ini,
  java,
  javascript,
  json,
  python,
  rust,
  sql,
  typescript,
  xml,
  yaml,
};
const lowlight = createLowlight(GRAMMARS);
lowlight.registerAlias({ bash: "shell" });

type Node = ReturnType<typeof lowlight.highlight>["children"][number];

export interface Token {
  text: string;
  /** The class names that say what it is. Plain text has none. */
  scope?: string;
}

/** The tokens always add up to the text. Whatever is too costly to highlight is left plain. */
export function highlight(text: string, language = ""): Token[] {
  if (!lowlight.registered(language)) return [{ text }];
  const tokens = tokenize(text.slice(0, affordableLength(text)), language);
  // After an error in a grammar, the tree ends early.
  const covered = tokens.reduce((sum, token) => sum + token.text.length, 0);
  return covered < text.length ? [...tokens, { text: text.slice(covered) }] : tokens;
}

function tokenize(text: string, language: string): Token[] {
  try {
    return lowlight.highlight(language, text).children.flatMap((node) => flatten(node));
  } catch {
    // Text can nest deeper than the stack goes.
    return [];
  }
}

function affordableLength(text: string): number {
  let length = 0;
  for (const line of text.slice(0, MAX_CHARACTERS).split("\n")) {
    if (line.length > MAX_LINE_CHARACTERS) break;
    length += line.length + 1;
  }
  return length;
}

function flatten(node: Node, scope?: string): Token[] {
  if (node.type === "text") return [{ text: node.value, scope }];
  if (node.type !== "element") return [];
  const own = node.properties.className?.join(" ");
  return node.children.flatMap((child) => flatten(child, own));
}

/** The tokens of each line. A comment or a string may span several. */
export function highlightLines(lines: string[], language: string): Token[][] {
  const result: Token[][] = [[]];
  for (const { text, scope } of highlight(lines.join("\n"), language)) {
    const [first = "", ...others] = text.split("\n");
    result.at(-1)!.push({ text: first, scope });
    for (const text of others) result.push([{ text, scope }]);
  }
  return result;
}
