// Reasoning and tool calls, folded to a line each.
import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { gist, listArguments, reveal } from "../lib/arguments.ts";
import { extensionOf } from "../lib/paths.ts";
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

const COMMANDS = ["command", "cmd"];
const PATHS = ["file_path", "path"];
const FILE_CONTENTS = ["content", "old_string", "new_string"];

export function Arguments({ text }: { text: string }) {
  const all = listArguments(text);
  const [, path = ""] = all.find(([name]) => PATHS.includes(name)) ?? [];
  const languageOf = (name: string) =>
    COMMANDS.includes(name) ? "bash" : FILE_CONTENTS.includes(name) ? extensionOf(path) : "text";
  return (
    <>
      {all.map(([name, value]) => (
        <Code key={name} label={reveal(name)} text={reveal(value)} language={languageOf(name)} />
      ))}
    </>
  );
}

interface ToolCallProps {
  name: string;
  arguments: string;
  output?: string;
  isBusy?: boolean;
  /** A person did not let it run. */
  isSkipped?: boolean;
}

export function ToolCall(call: ToolCallProps) {
  const about = <code>{gist(call.arguments)}</code>;
  return (
    <Fold
      icon={call.isSkipped ? "close" : "tool"}
      title={call.isSkipped ? `Skipped ${call.name}` : call.name}
      hint={call.isSkipped ? <s>{about}</s> : about}
      isBusy={call.isBusy}
    >
      <Arguments text={call.arguments} />
      {call.output !== undefined && <Code label="result" text={call.output} />}
    </Fold>
  );
}
