// The parts of the API's objects that the console reads. /v1/openapi.json has them whole.

export type Role = "viewer" | "runner" | "admin";
export type Status = "in_progress" | "completed" | "incomplete" | "failed" | "cancelled";

export interface Principal {
  name: string;
  tenant: string;
  role: Role;
  tenants: string[];
}

export interface Auth {
  methods: string[];
  principal: Principal | null;
}

export interface Part {
  text: string;
  annotations?: { container_id: string; file_id: string; filename: string }[];
}

export interface Question {
  type: "input_request";
  id: string;
  kind: "choice" | "confirm" | "free_text" | "secret";
  prompt: string;
  options?: { id: string; label: string }[];
  uhpop_call?: { name: string; arguments: string; namespace?: string };
}

export type Item = { id: string; status: string } & (
  | { type: "message"; content: Part[] }
  | { type: "reasoning"; summary: Part[] }
  | { type: "function_call"; call_id: string; name: string; arguments: string }
  | { type: "function_call_output"; call_id: string; output: string }
  | Question
);

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  total_tokens: number;
  uhpop_cost_usd: number | null;
}

/** UHP calls it a response, a name that the browser has taken. */
export interface Task {
  id: string;
  status: Status;
  model: string;
  previous_response_id: string | null;
  output: Item[];
  usage: Usage | null;
  uhpop_duration_ms?: number;
  error: { code: string; message: string } | null;
  incomplete_details: { reason: string } | null;
  metadata: {
    session_id: string;
    harness_id: string;
    arena_check?: unknown;
    uhpop_check?: { passed: boolean; exit_code: number | null; output: string };
    uhpop_git?: { branch: string; commit: string; pull_request_url: string | null };
    uhpop_git_note?: string;
    uhpop_refusals?: { target: string; reason: string }[];
    uhpop_repairs?: string;
    uhpop_stderr?: string;
  };
}

export interface TaskEvent {
  type: string;
  sequence_number: number;
  response?: Task;
  output_index?: number;
  item?: Item;
  delta?: string;
}

export type InputItem =
  | { type: "message"; role: string; content: { type: string; text?: string; filename?: string | null }[] }
  | { type: "input_response"; answer: string | null }
  | { type: "resume"; note: string | null };

export interface Session {
  id: string;
  harness_id: string;
  title: string;
  status: Status;
  created_at: number;
  updated_at: number;
  branched_from?: { session_id: string };
  handed_off_from?: { session_id: string };
}

export interface SessionPage {
  sessions: Session[];
  next_cursor: string | null;
}

export interface Artifact {
  id: string;
  container_id: string;
  filename: string;
  bytes?: number;
}

export interface Turn {
  id: string;
  status: Status;
  imported: boolean;
  user: string;
  assistant: string;
  tools: { name: string; arguments: string }[];
  files: Artifact[];
  model: string | null;
}

export interface McpServer {
  name: string;
  url: string;
  transport: string;
  enabled: boolean;
  headers?: Record<string, string>;
  auth?: string;
}

/** A skill or a plugin. */
export interface Bundle {
  name: string;
  enabled: boolean;
  blob?: string;
  files?: { path: string; content?: string; content_b64?: string }[];
}

export interface HarnessSettings {
  name: string;
  base: string;
  defaultModel: string;
  systemPrompt: string;
  disabledTools: string[];
  maxStep: number | null;
  timeoutSeconds: number | null;
  mcpServers: McpServer[];
  skills: Bundle[];
  plugins: Bundle[];
}

export interface Harness extends HarnessSettings {
  id: string;
  baseLabel: string;
  uhpop_resource: string;
  uhpop_writable: boolean;
  uhpop_status: {
    ready: boolean;
    reason: string;
    message: string;
    default: boolean;
    pool: { wanted: number; warm: number; problem: string | null } | null;
    not_honoured: string[];
  };
}

export interface Base {
  id: string;
  label: string;
  adapter: string;
  apis: string[];
  tools: { name: string }[];
  abilities: Record<string, boolean>;
}

export interface Models {
  default: string;
  models: { id: string; available: boolean }[];
}

export interface Catalog {
  backends: Record<string, Models>;
}

export interface Key {
  name: string;
  role: Role;
  expires: string | null;
  created_at: number;
  revocable: boolean;
  problem: string | null;
}

export interface UsageRow {
  day: string;
  harness: string;
  model: string;
  model_calls: number;
  input_tokens: number;
  output_tokens: number;
  cost_usd: number;
}

export interface UsageReport {
  data: UsageRow[];
  budget: Partial<Record<"day" | "month", { tokens?: number | null; usd?: number | null } | null>> | null;
}
