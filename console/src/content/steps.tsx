// Reasoning and tool calls, folded to a line each.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { gist, listArguments, reveal } from "../lib/arguments.ts";
import { Icon, type IconName } from "../ui/icon.tsx";
import { Code } from "./code.tsx";
import { Markdown } from "./markdown.tsx";

interface FoldProps {
  icon: IconName;
  title: string;
  hint?: ComponentChildren;
  isBusy?: boolean;
  children: ComponentChildren;
}

/** Its body is rendered only while it is open, since a task can have thousands. */
export function Fold({ icon, title, hint, isBusy, children }: FoldProps) {
  const [isOpen, setOpen] = useState(false);
  return (
    <details class="fold" onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>
        {isBusy ? <i class="spinner" /> : <Icon name={icon} />}
        <b class="clip">{title}</b>
        <span class="clip">{hint}</span>
        <Icon name="chevron" />
      </summary>
      {isOpen && <div class="stack tight">{children}</div>}
    </details>
  );
}

export function Reasoning({ text, isBusy }: { text: string; isBusy: boolean }) {
  const line = isBusy ? text.slice(-400).trim().split("\n").at(-1) : text.slice(0, 200);
  return (
    <Fold icon="thought" title="Reasoning" hint={line?.replaceAll("**", "")} isBusy={isBusy}>
      <Markdown text={text} />
    </Fold>
  );
}

export function Arguments({ text }: { text: string }) {
  return (
    <>
      {listArguments(text).map(([name, value]) => (
        <Code key={name} label={reveal(name)} text={reveal(value)} />
      ))}
    </>
  );
}

export function ToolCall(call: { name: string; arguments: string; output?: string; isBusy?: boolean }) {
  return (
    <Fold icon="tool" title={call.name} hint={<code>{gist(call.arguments)}</code>} isBusy={call.isBusy}>
      <Arguments text={call.arguments} />
      {call.output !== undefined && <Code label="result" text={call.output} />}
    </Fold>
  );
}
