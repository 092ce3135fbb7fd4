import { useState } from "preact/hooks";
import { count } from "../lib/format.ts";
import { CopyButton } from "../ui/buttons.tsx";

const FIRST_CHARACTERS = 20_000;

/** Text of any length. Laying out megabytes would freeze the page, so the reader asks for more. */
export function LongText({ text }: { text: string }) {
  const [limit, setLimit] = useState(FIRST_CHARACTERS);
  return (
    <>
      {text.slice(0, limit)}
      {text.length > limit && (
        <button type="button" class="link more" data-unfolds onClick={() => setLimit(limit * 4)}>
          Show more ({count(text.length - limit)} characters left)
        </button>
      )}
    </>
  );
}

export function Code({ text, label = "text" }: { text: string; label?: string }) {
  return (
    <figure class="code">
      <figcaption>
        <span>{label}</span>
        <CopyButton text={text} label={`Copy ${label}`} />
      </figcaption>
      <pre>
        <LongText text={text} />
      </pre>
    </figure>
  );
}
