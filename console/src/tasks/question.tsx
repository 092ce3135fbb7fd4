import type { ComponentChildren } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Asked, Question } from "../api/types.ts";
import { Markdown } from "../content/markdown.tsx";
import { Arguments } from "../content/steps.tsx";
import { useAction } from "../hooks/action.ts";
import { useDraft } from "../hooks/stored.ts";
import { argumentChanges, parseObject, reveal } from "../lib/arguments.ts";
import { reviewReason } from "../lib/review.ts";
import { Failure } from "../ui/states.tsx";

const YES_OR_NO = [
  { id: "yes", label: "Yes" },
  { id: "no", label: "No" },
];

/** Takes the fields of an `input_response`. */
type OnAnswer = (fields: object) => Promise<unknown>;

interface OpenQuestionProps {
  question: Question;
  onAnswer: OnAnswer;
  canAlwaysAllow?: boolean;
}

export function OpenQuestion(props: OpenQuestionProps) {
  return (
    <QuestionCard question={props.question}>
      {props.question.uhpop_call ? <Decision {...props} /> : <Reply {...props} />}
    </QuestionCard>
  );
}

/** Its children are the means to answer. A closed question has none, nor has one who may not answer. */
export function QuestionCard({ question, children }: { question: Asked; children?: ComponentChildren }) {
  const call = question.uhpop_call;
  const reason = reviewReason(question);
  return (
    <section class={`question stack tight ${children ? "open" : ""}`} aria-label={call ? "Approval" : "Question"}>
      {call ? (
        <>
          <b>
            The agent asks to run <code>{[call.namespace, call.name].filter(Boolean).join(".")}</code>
          </b>
          <Arguments text={call.arguments} />
          {reason && <p class="muted verbatim">{reveal(reason)}</p>}
        </>
      ) : (
        <>
          <b>The agent asks</b>
          <Markdown text={question.prompt} />
        </>
      )}
      {children}
    </section>
  );
}

function Reply({ question, onAnswer }: OpenQuestionProps) {
  const isSecret = question.kind === "secret";
  const [unstored, stored] = [useState(""), useDraft<string>(question.id, "")];
  const [text, setText] = isSecret ? unstored : stored;
  const action = useAction();
  const options = question.options ?? (question.kind === "confirm" ? YES_OR_NO : undefined);
  const input = useRef<HTMLInputElement>(null);
  // A secret must not be typed into the task box by habit. Whoever is writing there is left alone.
  useLayoutEffect(() => {
    if (!document.activeElement?.matches("textarea:not(:placeholder-shown)")) input.current?.focus();
  }, []);
  const field = {
    ref: input,
    class: "grow",
    "aria-label": "Answer",
    autocomplete: "off",
    required: true,
    value: text,
    onInput: (event: { currentTarget: HTMLInputElement }) => setText(event.currentTarget.value),
  };
  return (
    <>
      <form class="row" onSubmit={action.onSubmit(() => onAnswer({ answer: text }))}>
        {options?.map(({ id, label }) => (
          <button
            type="button"
            class="wrap"
            disabled={action.isBusy}
            onClick={() => action.run(() => onAnswer({ answer: id }))}
          >
            {label}
          </button>
        )) ?? (
          <>
            {isSecret ? <input type="password" {...field} /> : <input {...field} />}
            <button class="primary" disabled={action.isBusy}>
              Answer
            </button>
          </>
        )}
      </form>
      {isSecret && (
        <small>The agent's commands get this as a file. It is kept from the model and the transcript.</small>
      )}
      <Failure error={action.error} />
    </>
  );
}

function Decision({ question, onAnswer, canAlwaysAllow }: OpenQuestionProps) {
  const original = parseObject(question.uhpop_call?.arguments ?? "");
  const [edited, setEdited] = useDraft<string | undefined>(question.id, undefined);
  const [always, setAlways] = useState(false);
  const action = useAction();

  async function decide(answer: string) {
    if (answer !== "approve") return onAnswer({ answer });
    const changed = edited === undefined ? undefined : parseObject(edited);
    if (edited !== undefined && !changed) throw new Error("The arguments must be a JSON object.");
    return onAnswer({
      answer,
      uhpop_arguments: changed && argumentChanges(original ?? {}, changed),
      uhpop_always: always,
    });
  }

  return (
    <>
      {edited !== undefined && (
        <textarea
          class="mono"
          aria-label="Arguments"
          spellcheck={false}
          value={edited}
          onInput={(event) => setEdited(event.currentTarget.value)}
        />
      )}
      {canAlwaysAllow && (
        <label class="check">
          <input type="checkbox" checked={always} onChange={() => setAlways(!always)} />
          Allow such calls for the rest of the session
        </label>
      )}
      <div class="row">
        {question.options?.map(({ id, label }) => (
          <button
            class={id === "approve" ? "primary" : ""}
            disabled={action.isBusy}
            onClick={() => action.run(() => decide(id))}
          >
            {label}
          </button>
        ))}
        {original && edited === undefined && (
          <button class="quiet push" onClick={() => setEdited(JSON.stringify(original, null, 2))}>
            Edit arguments
          </button>
        )}
      </div>
      <Failure error={action.error} />
    </>
  );
}
