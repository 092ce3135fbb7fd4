import type { InputItem, Question } from "../api/types.ts";
import { LongText } from "../content/code.tsx";
import { Icon } from "../ui/icon.tsx";

interface RequestProps {
  text: string;
  items?: InputItem[];
  /** The question that the items may answer. */
  asked?: Question;
}

export function Request({ text, items = [], asked }: RequestProps) {
  const message = items.findLast((item) => item.type === "message" && item.role === "user");
  const parts = message?.type === "message" ? message.content : [];
  const files = parts.flatMap((part) => ("text" in part ? [] : part));
  const answer = items.find((item) => item.type === "input_response");
  const isResume = items.some((item) => item.type === "resume");
  const words = answer ? parts.flatMap((part) => ("text" in part ? part.text : [])).join("\n") : text;
  return (
    <div class="request">
      {answer && (
        <p class="verbatim">
          <span class="muted">Answer: </span>
          {asked?.options?.find((option) => option.id === answer.answer)?.label ?? answer.answer ?? "a secret"}
        </p>
      )}
      {isResume && <p class="muted">Resume the interrupted task</p>}
      {words && (
        <p class="verbatim">
          <LongText text={words} />
        </p>
      )}
      {files.length > 0 && (
        <ul class="chips">
          {files.map((file) => (
            <li class="chip">
              <Icon name="attach" />
              <span class="clip">{file.filename ?? "An upload"}</span>
            </li>
          ))}
        </ul>
      )}
    </div>
  );
}
