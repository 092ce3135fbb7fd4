import type { ComponentChildren } from "preact";
import type { Asked, Turn } from "../api/types.ts";
import { Files } from "../content/files.tsx";
import { Markdown } from "../content/markdown.tsx";
import { ToolCall } from "../content/steps.tsx";
import { Cause } from "./outcome.tsx";
import { QuestionCard } from "./question.tsx";
import { DeliveredMessage, RequestBubble } from "./request.tsx";
import { EndBadge } from "./session-marks.tsx";

interface BriefTurnProps {
  turn: Turn;
  /** The question of the turn before. */
  asked?: Asked;
  shareId?: string;
  /** For its footer. */
  children?: ComponentChildren;
}

/** A turn of which only the summary can be read: a shared or an imported one. */
export function BriefTurn({ turn, asked, shareId, children }: BriefTurnProps) {
  const { input_response: answer, question } = turn;
  const refused = answer && answer.answer !== "approve" ? asked?.uhpop_call : undefined;
  const skipped = turn.tools.find((call) => call.name === refused?.name && call.arguments === refused.arguments);
  return (
    <article class="turn">
      <RequestBubble
        words={turn.user === answer?.answer ? "" : turn.user}
        answer={answer}
        asked={asked}
        files={turn.attachments?.map((filename) => ({ filename })) ?? []}
      />
      {turn.messages?.map((text) => (
        <DeliveredMessage text={text} />
      ))}
      {turn.tools.map((call) => (
        <ToolCall {...call} isSkipped={call === skipped} />
      ))}
      {turn.assistant !== question?.prompt && <Markdown text={turn.assistant} />}
      {question && <QuestionCard question={question} />}
      <Files files={turn.files} shareId={shareId} />
      <Cause {...turn} />
      <footer>
        {!turn.imported && <EndBadge status={turn.status} hasAsked={!!question} />}
        <small>{turn.imported ? "From an earlier conversation" : turn.model}</small>
        {children}
      </footer>
    </article>
  );
}
