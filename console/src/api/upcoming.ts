// What schema.ts lacks until it is generated again.

import type { components } from "./schema.ts";

type Generated = components["schemas"];

interface Upcoming {
  SessionState: Generated["Status"] | "input_required";
  Session: Generated["Session"] & { uhpop_state: Upcoming["SessionState"] };
  SessionList: Omit<Generated["SessionList"], "sessions"> & { sessions: Upcoming["Session"][] };
  Turn: Generated["Turn"] & {
    messages?: string[];
    attachments?: string[];
    input_response?: Generated["InputResponse"];
    question?: Generated["Question"];
    error?: Generated["Error"];
    incomplete_details?: Generated["IncompleteDetails"];
  };
  Message: {
    id: string;
    object: "uhpop_message";
    text: string;
    status: "queued" | "delivered" | "started" | "failed";
    response_id: string | null;
    error: string | null;
    created_at: number;
  };
  MessageList: { messages: Upcoming["Message"][] };
  ActivityKind: "waiting" | "setup" | "model" | "tool" | "check" | "finishing";
  Total: { kind: Upcoming["ActivityKind"]; duration_ms: number; total_tokens: number; cost_usd: number | null };
  Span: Upcoming["Total"] & { name: string; start_ms: number };
  Timeline: {
    object: "uhpop_timeline";
    activity: { kind: Upcoming["ActivityKind"]; name: string; detail: string; since: number } | null;
    steps: number;
    total_tokens: number;
    cost_usd: number | null;
    duration_ms: number;
    spans: Upcoming["Span"][];
    totals: Upcoming["Total"][];
  };
  ModelCallList: { model_calls: Omit<Upcoming["ModelCall"], "request" | "answer">[] };
  ModelCall: {
    id: string;
    model: string;
    status: number | null;
    created_at: number;
    duration_ms: number | null;
    expires_at: number;
    request: string;
    answer: string;
  };
}

export type Schemas = Omit<Generated, keyof Upcoming> & Upcoming;
