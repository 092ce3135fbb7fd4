import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import { userInput, type UserMessage } from "../api/uploads.ts";
import { useAction } from "../hooks/action.ts";
import { navigate } from "../hooks/route.ts";
import { forgetSentDraft, useDraft } from "../hooks/stored.ts";
import { IconButton } from "../ui/buttons.tsx";
import { Icon } from "../ui/icon.tsx";
import { Failure } from "../ui/states.tsx";
import { Attachments } from "./attachments.tsx";

interface ComposerProps {
  /** Names the unsent text, which survives a reload. */
  draftKey: string;
  placeholder: string;
  verb: string;
  /** May give the route to open next, which is opened only if the user is still here. */
  onSend: (input: UserMessage[]) => Promise<string | void>;
  /** Given while a task runs, when nothing can be sent. */
  onStop?: () => Promise<unknown>;
  /** For a costly send, which a stray Enter must not start. */
  needsModifier?: boolean;
  children?: ComponentChildren;
}

export function Composer({ draftKey, placeholder, verb, onSend, onStop, needsModifier, children }: ComposerProps) {
  const [text, setText] = useDraft<string>(draftKey, "");
  const [files, setFiles] = useState<File[]>([]);
  const [upload, setUpload] = useState<{ position: number; cancel: () => void }>();
  const [sending, stopping] = [useAction(), useAction()];
  const area = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const canSend = !onStop && (text.trim() !== "" || files.length > 0);
  const isSending = sending.isBusy;
  const isTouchScreen = matchMedia("(pointer: coarse)").matches;

  // With a touch screen, focus would cover the page with a keyboard.
  useLayoutEffect(() => void (isTouchScreen || area.current?.focus()), []);

  /** The request's input, or nothing if the user cancels the upload. */
  async function prepare() {
    const controller = new AbortController();
    const onFile = (position: number) => setUpload({ position, cancel: () => controller.abort() });
    try {
      return await userInput(text, files, { signal: controller.signal, onFile });
    } catch (error) {
      if (!controller.signal.aborted) throw error;
    } finally {
      setUpload(undefined);
    }
  }
  const send = sending.onSubmit(async () => {
    const input = canSend && (await prepare());
    if (!input) return;
    const route = await onSend(input);
    const hasLeft = !area.current;
    if (hasLeft) return forgetSentDraft(draftKey, text);
    setText("");
    setFiles([]);
    if (route) navigate(route);
  });
  const attach = (event: Event, added?: FileList | null) => {
    if (!added?.length) return;
    event.preventDefault();
    if (!isSending) setFiles([...files, ...added]);
  };
  const onKeyDown = (event: KeyboardEvent) => {
    // A touch keyboard has no Shift Enter, so there Enter starts a new line.
    const isSend = event.ctrlKey || event.metaKey || !(needsModifier || isTouchScreen || event.shiftKey);
    if (event.key === "Enter" && isSend && !event.isComposing) send(event);
  };

  return (
    <div class="stack tight">
      <Failure error={sending.error ?? (onStop && stopping.error)} />
      <form
        class="composer"
        onSubmit={send}
        onDragOver={(event) => event.preventDefault()}
        onDrop={(event) => attach(event, event.dataTransfer?.files)}
      >
        <Attachments
          files={files}
          uploading={upload?.position}
          onRemove={isSending ? undefined : (position) => setFiles(files.toSpliced(position, 1))}
        />
        <textarea
          ref={area}
          aria-label="Task"
          dir="auto"
          placeholder={placeholder}
          value={text}
          readOnly={isSending}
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
          {!isSending && <IconButton icon="attach" label="Attach files" onClick={() => chooser.current?.click()} />}
          {children}
          <span class="push" />
          {upload && (
            <button type="button" onClick={upload.cancel}>
              Cancel the upload
            </button>
          )}
          {/* Beside the button that sends and never in its place, where a second click would send the draft. */}
          {onStop && (
            <button type="button" disabled={stopping.isBusy} onClick={() => stopping.run(onStop)}>
              <Icon name="stop" /> Stop
            </button>
          )}
          <button key="send" class="primary" disabled={!canSend || isSending}>
            {isSending ? <i class="spinner" /> : <Icon name="send" />} {verb}
          </button>
        </div>
      </form>
    </div>
  );
}
