import type { Pages } from "../hooks/pages.ts";

export function Pager({ pages, next }: { pages: Pages; next: string | null }) {
  if (!pages.back && next === null) return null;
  return (
    <div class="row end">
      <button disabled={!pages.back} onClick={pages.back}>
        Previous
      </button>
      <button disabled={next === null} onClick={() => next !== null && pages.forward(next)}>
        Next
      </button>
    </div>
  );
}
