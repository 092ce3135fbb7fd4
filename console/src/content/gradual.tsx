import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { plural } from "../lib/format.ts";

interface GradualProps<T> {
  items: T[];
  /** How many are shown at first, and how many more with each click. */
  step: number;
  noun: string;
  children: (shown: T[]) => ComponentChildren;
}

/** A list of any length. Laying out thousands of items would freeze the page, so the reader asks for more. */
export function Gradual<T>({ items, step, noun, children }: GradualProps<T>) {
  const [limit, setLimit] = useState(step);
  return (
    <>
      {children(items.slice(0, limit))}
      {items.length > limit && (
        <button type="button" class="link more" data-unfolds onClick={() => setLimit(limit + step)}>
          Show more ({plural(items.length - limit, noun)} left)
        </button>
      )}
    </>
  );
}
