// Markdown becomes elements token by token. No HTML is ever parsed, and no image is fetched.
import type { MarkedToken, Token, Tokens } from "marked";
import { h, type ComponentChildren } from "preact";
import { useMemo } from "preact/hooks";
import { decodeEntities } from "../lib/entities.ts";
import { lex } from "../lib/lexing.ts";
import { safeLink } from "../lib/links.ts";
import { Code, LongText } from "./code.tsx";

const MAX_DEPTH = 24;

export function Markdown({ text }: { text: string }) {
  const body = useMemo(() => render(text), [text]);
  return <div class="markdown">{body}</div>;
}

export function ExternalLink({ href, children }: { href: string; children: ComponentChildren }) {
  const safe = safeLink(href);
  if (!safe) return <span title={href}>{children}</span>;
  return (
    <a href={safe} title={safe} target="_blank" rel="noopener noreferrer">
      {children}
    </a>
  );
}

function render(text: string): ComponentChildren {
  const tokens = lex(text);
  if (tokens) return all(tokens, 0);
  return (
    <p class="verbatim">
      <LongText text={text} />
    </p>
  );
}

function all(tokens: Token[], depth: number): ComponentChildren {
  return tokens.map((token) => (depth > MAX_DEPTH ? token.raw : one(token as MarkedToken, depth + 1)));
}

function one(token: MarkedToken, depth: number): ComponentChildren {
  switch (token.type) {
    case "space":
    case "def":
      return null;
    case "text":
      return token.tokens ? all(token.tokens, depth) : decodeEntities(token.text);
    case "escape":
      return token.text;
    case "paragraph":
      return <p>{all(token.tokens, depth)}</p>;
    case "heading":
      // The page has the first two levels.
      return h(`h${Math.min(token.depth + 2, 6)}`, null, all(token.tokens, depth));
    case "blockquote":
    case "strong":
    case "em":
    case "del":
      return h(token.type, null, all(token.tokens, depth));
    case "br":
    case "hr":
      return h(token.type, null);
    case "codespan":
      return <code>{token.text}</code>;
    case "code":
      return <Code text={token.text} label={token.lang?.split(/\s/)[0] || "text"} />;
    case "link":
      return <ExternalLink href={decodeEntities(token.href)}>{all(token.tokens, depth)}</ExternalLink>;
    case "image":
      return <ExternalLink href={decodeEntities(token.href)}>Image: {token.text || token.href}</ExternalLink>;
    case "list":
      return token.ordered ? (
        <ol start={token.start || 1}>{all(token.items, depth)}</ol>
      ) : (
        <ul>{all(token.items, depth)}</ul>
      );
    case "list_item":
      return <li>{all(token.tokens, depth)}</li>;
    case "checkbox":
      return <input type="checkbox" checked={token.checked} disabled />;
    case "table":
      return table(token, depth);
    case "html":
      return token.block ? <p class="verbatim">{token.raw.trimEnd()}</p> : token.raw;
  }
}

function table({ header, rows }: Tokens.Table, depth: number) {
  const row = (cells: Tokens.TableCell[], tag: "th" | "td") => (
    <tr>{cells.map((cell) => h(tag, { class: cell.align ?? undefined }, all(cell.tokens, depth)))}</tr>
  );
  return (
    <div class="card scroll">
      <table>
        <thead>{row(header, "th")}</thead>
        <tbody>{rows.map((cells) => row(cells, "td"))}</tbody>
      </table>
    </div>
  );
}
