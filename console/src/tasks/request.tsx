import { uploadPath } from "../api/files.ts";
import type { Answer, Asked, InputItem } from "../api/types.ts";
import { LongText } from "../content/code.tsx";
import { FileButton, PathText } from "../content/files.tsx";
import { Icon } from "../ui/icon.tsx";

interface RequestProps {
  text: string;
  items?: InputItem[];
  /** The question that the items may answer. */
  asked?: Asked;
}

export function Request({ text, items = [], asked }: RequestProps) {
  const message = items.findLast((item) => item.type === "message" && item.role === "user");
  const parts = message?.type === "message" ? message.content : [];
  const answer = items.find((item) => item.type === "input_response");
  return (
    <RequestBubble
      words={answer ? parts.flatMap((part) => ("text" in part ? part.text : [])).join("\n") : text}
      answer={answer}
      asked={asked}
      isResume={items.some((item) => item.type === "resume")}
      files={parts.flatMap((part) => ("text" in part ? [] : part))}
    />
  );
}

interface BubbleProps {
  words: string;
  answer?: Answer;
  asked?: Asked;
  isResume?: boolean;
  /** Only an upload can be opened. The server keeps no copy of a file that came inside its request. */
  files: { filename: string | null; file_id?: string }[];
}

export function RequestBubble({ words, answer, asked, isResume, files }: BubbleProps) {
  return (
    <div class="request">
      {answer && (
        <p class="verbatim">
          <span class="muted">Answer: </span>
          {asked?.options?.find((option) => option.id === answer.answer)?.label ?? answer.answer ?? "a secret"}
        </p>
      )}
      {isResume && <p class="muted">Resume the interrupted task</p>}
      {words && <Words text={words} />}
      {files.length > 0 && (
        <ul class="chips">
          {files.map(({ filename, file_id }) =>
            file_id ? (
              <li>
                <FileButton path={filename ?? "An upload"} url={uploadPath(file_id)} look="chip" icon="attach" />
              </li>
            ) : (
              <li class="chip">
                <Icon name="attach" />
                <PathText path={filename ?? "A file"} />
              </li>
            ),
          )}
        </ul>
      )}
    </div>
  );
}

export function Words({ text }: { text: string }) {
  return (
    <p class="verbatim">
      <LongText text={text} />
    </p>
  );
}

export function DeliveredMessage({ text }: { text: string }) {
  return (
    <div class="request message">
      <Words text={text} />
      <small>Delivered during this task</small>
    </div>
  );
}
