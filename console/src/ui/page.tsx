import type { ComponentChildren } from "preact";
import { useTitle } from "../hooks/title.ts";

interface PageProps {
  title: string;
  lead?: ComponentChildren;
  actions?: ComponentChildren;
  isNarrow?: boolean;
  children: ComponentChildren;
}

export function Page({ title, lead, actions, isNarrow, children }: PageProps) {
  useTitle(title);
  return (
    <div class={isNarrow ? "page narrow" : "page"}>
      <header class="page-head">
        <div>
          <h1>{title}</h1>
          {lead && <p class="muted">{lead}</p>}
        </div>
        {actions && <div class="row">{actions}</div>}
      </header>
      {children}
    </div>
  );
}

export function Field({ label, hint, children }: { label: string; hint?: string; children: ComponentChildren }) {
  return (
    <div class="field">
      <label>
        <span>{label}</span>
        {children}
      </label>
      {hint && <small>{hint}</small>}
    </div>
  );
}

/** Names and their values, without those that have none. */
export function Facts({ facts }: { facts: Record<string, ComponentChildren> }) {
  const given = Object.entries(facts).filter(([, value]) => value);
  return (
    <dl class="card facts">
      {given.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd class="verbatim">{value}</dd>
        </div>
      ))}
    </dl>
  );
}

/** A heading that starts with `#` stands over numbers. An empty one stands over buttons. */
export function Table({ columns, children }: { columns: string[]; children: ComponentChildren }) {
  // On a narrow screen the style sheet repeats each heading in its cells.
  const headings = columns.map((column, at) => [`--heading-${at + 1}`, JSON.stringify(column.replace(/^#/, ""))]);
  return (
    <div class="card scroll">
      <table class="listing" style={Object.fromEntries(headings) as Record<string, string>}>
        <thead>
          <tr>
            {columns.map((column) => (
              <th
                key={column}
                class={column.startsWith("#") ? "number" : ""}
                aria-label={column ? undefined : "Actions"}
              >
                {column.replace(/^#/, "")}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>{children}</tbody>
      </table>
    </div>
  );
}
