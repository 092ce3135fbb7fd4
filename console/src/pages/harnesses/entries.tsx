import type { ComponentChildren } from "preact";
import { IconButton } from "../../ui/buttons.tsx";

interface EntriesProps<T> {
  title: string;
  hint: string;
  entries: T[];
  onChange: (entries: T[]) => void;
  adders: ComponentChildren;
  children: (entry: T, change: (changes: Partial<T>) => void) => ComponentChildren;
}

/** A list in the editor, whose entries can each be switched off or removed. */
export function Entries<T extends { name: string; enabled: boolean }>(props: EntriesProps<T>) {
  const { title, hint, entries, onChange, adders, children } = props;
  return (
    <section class="card padded stack tight" aria-label={title}>
      <div class="row">
        <div class="grow">
          <h2>{title}</h2>
          <small>{hint}</small>
        </div>
        {adders}
      </div>
      {entries.map((entry, index) => {
        const change = (changes: Partial<T>) => onChange(entries.with(index, { ...entry, ...changes }));
        return (
          <div class="entry stack tight">
            {children(entry, change)}
            <div class="row">
              <label class="check grow">
                <input
                  type="checkbox"
                  checked={entry.enabled}
                  onChange={() => change({ enabled: !entry.enabled } as Partial<T>)}
                />
                Enabled
              </label>
              <IconButton
                icon="trash"
                label={`Remove ${entry.name}`}
                onClick={() => onChange(entries.toSpliced(index, 1))}
              />
            </div>
          </div>
        );
      })}
    </section>
  );
}
