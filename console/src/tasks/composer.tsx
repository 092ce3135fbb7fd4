import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { userInput, type UserMessage } from "../api/tasks.ts";
import { useAction } from "../hooks/action.ts";
import { useStored } from "../hooks/stored.ts";
import { size } from "../lib/format.ts";
import { IconButton } from "../ui/buttons.tsx";
import { Icon } from "../ui/icon.tsx";
import { Failure } from "../ui/states.tsx";

interface ComposerProps {
  /** Names the unsent text, which survives a reload. */
  draftKey: string;
  placeholder: string;
  verb: string;
  onSend: (input: UserMessage[]) => Promise<unknown>;
  /** Given while a task runs, when nothing can be sent. */
  onStop?: () => Promise<unknown>;
  /** For a costly send, which a stray Enter must not start. */
  needsModifier?: boolean;
  children?: ComponentChildren;
}

export function Composer({ draftKey, placeholder, verb, onSend, onStop, needsModifier, children }: ComposerProps) {
  const [text, setText] = useStored<string>("sessionStorage", `draft:${draftKey}`, "");
  const [files, setFiles] = useState<File[]>([]);
  const [sending, stopping] = [useAction(), useAction()];
  const area = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const canSend = !onStop && (text.trim() !== "" || files.length > 0);

  // With a touch screen, focus would cover the page with a keyboard.
  useLayoutEffect(() => void (matchMedia("(pointer: coarse)").matches || area.current?.focus()), []);

  const send = sending.onSubmit(async () => {
    if (!canSend) return;
    await onSend(await userInput(text, files));
    setText("");
    setFiles([]);
  });
  const attach = (event: Event, added?: FileList | null) => {
    if (!added?.length) return;
    event.preventDefault();
    setFiles([...files, ...added]);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    const isSend = event.ctrlKey || event.metaKey || !(needsModifier || event.shiftKey);
    if (event.key === "Enter" && isSend && !event.isComposing) send(event);
  };

  return (
    <div class="stack tight">
      <Failure error={sending.error ?? stopping.error} />
      <form
        class="composer"
        onSubmit={send}
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => attach(event, event.dataTransfer?.files)}
      >
        {files.length > 0 && (
          <ul class="chips">
            {files.map((file, index) => (
              <li class="chip">
                <span class="clip">{file.name}</span>
                <small>{size(file.size)}</small>
                <IconButton
                  icon="close"
                  label={`Remove ${file.name}`}
                  onClick={() => setFiles(files.toSpliced(index, 1))}
                />
              </li>
            ))}
          </ul>
        )}
        <textarea
          ref={area}
          aria-label="Task"
          dir="auto"
          placeholder={placeholder}
          value={text}
          readOnly={sending.isBusy}
          onInput={(event) => setText(event.currentTarget.value)}
          onKeyDown={onKeyDown}
          onPaste={(event) =>
            event.clipboardData?.types.includes("text/plain") || attach(event, event.clipboardData?.files)
          }
        />
        <div class="row">
          <input
            ref={chooser}
            type="file"
            multiple
            hidden
            onChange={(event) => {
              attach(event, event.currentTarget.files);
              event.currentTarget.value = "";
            }}
          />
          <IconButton icon="attach" label="Attach files" onClick={() => chooser.current?.click()} />
          {children}
          {onStop ? (
            <button
              key="stop"
              type="button"
              class="push"
              disabled={stopping.isBusy}
              onClick={() => stopping.run(onStop)}
            >
              <Icon name="stop" /> Stop
            </button>
          ) : (
            <button key="send" class="primary push" disabled={!canSend || sending.isBusy}>
              {sending.isBusy ? <i class="spinner" /> : <Icon name="send" />} {verb}
            </button>
          )}
        </div>
      </form>
    </div>
  );
}
