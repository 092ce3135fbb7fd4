import { useMemo, useState } from "preact/hooks";
import { count } from "../lib/format.ts";
import { highlight, type Token } from "../lib/highlight.ts";
import { CopyButton } from "../ui/buttons.tsx";

const FIRST_CHARACTERS = 20_000;

export function Tokens({ tokens }: { tokens: Token[] }) {
  return <>{tokens.map(({ text, scope }) => (scope ? <span class={scope}>{text}</span> : text))}</>;
}

/** Text of any length. Laying out megabytes would freeze the page, so the reader asks for more. */
export function LongText({ text, language }: { text: string; language?: string }) {
  const [limit, setLimit] = useState(FIRST_CHARACTERS);
  const shown = text.slice(0, limit);
  const body = useMemo(() => <Tokens tokens={highlight(shown, language)} />, [shown, language]);
  return (
    <>
      {body}
      {text.length > limit && (
        <button type="button" class="link more" data-unfolds onClick={() => setLimit(limit * 4)}>
          Show more ({count(text.length - limit)} characters left)
        </button>
      )}
    </>
  );
}

interface CodeProps {
  text: string;
  label?: string;
  /** A language's name or a file's extension. By default it is the label. */
  language?: string;
}

export function Code({ text, label = "text", language = label }: CodeProps) {
  return (
    <figure class="code">
      <figcaption>
        <span>{label}</span>
        <CopyButton text={text} label={`Copy ${label}`} />
      </figcaption>
      <pre>
        <LongText text={text} language={language} />
      </pre>
    </figure>
  );
}
