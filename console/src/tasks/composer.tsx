import type { ComponentChildren } from "preact";
import { useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { userInput, type UserMessage } from "../api/uploads.ts";
import { useAction } from "../hooks/action.ts";
import { useDroppedFiles } from "../hooks/drop.ts";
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
  /** Given while text has to wait for earlier work, and then called in place of `onSend`. It takes no files. */
  onQueue?: (text: string) => Promise<unknown>;
  /** Given while a task runs. */
  onStop?: () => Promise<unknown>;
  /** The session's latest task. A failure from before it is no longer shown. */
  taskId?: string;
  /** For a costly send, which a stray Enter must not start. */
  needsModifier?: boolean;
  children?: ComponentChildren;
}

export function Composer(props: ComposerProps) {
  const { draftKey, placeholder, verb, onSend, onQueue, onStop, taskId, needsModifier, children } = props;
  const [text, setText] = useDraft<string>(draftKey, "");
  const [files, setFiles] = useState<File[]>([]);
  const [upload, setUpload] = useState<{ position: number; cancel: () => void }>();
  const [sending, stopping] = [useAction(), useAction()];
  const area = useRef<HTMLTextAreaElement>(null);
  const chooser = useRef<HTMLInputElement>(null);
  const canSend = files.length > 0 ? !onQueue : text.trim() !== "";
  const outdated = useMemo(() => [sending.error, stopping.error], [taskId]);
  const error = [sending.error, onStop && stopping.error].find((error) => error && !outdated.includes(error));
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
    const route = onQueue ? void (await onQueue(text)) : await onSend(input);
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
  const isDropTarget = useDroppedFiles(area, attach);
  const onKeyDown = (event: KeyboardEvent) => {
    // A touch keyboard has no Shift Enter, so there Enter starts a new line.
    const isSend = event.ctrlKey || event.metaKey || !(needsModifier || isTouchScreen || event.shiftKey);
    if (event.key === "Enter" && isSend && !event.isComposing) send(event);
  };

  return (
    <div class="stack tight">
      <Failure error={error} />
      {onQueue && files.length > 0 && <small role="status">Files can be sent once the agent has finished.</small>}
      <form class={isDropTarget ? "composer drop-target" : "composer"} onSubmit={send}>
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
