// The console's names for the API's objects. schema.ts is generated from the OpenAPI document.

import type { components } from "./schema.ts";

type Schemas = components["schemas"];

export type ActivityKind = Schemas["ActivityKind"];
export type Answer = Schemas["InputResponse"];
/** A question without the id by which it is answered. */
export type Asked = Schemas["Question"];
export type Auth = Schemas["Auth"];
export type Base = Schemas["Base"];
export type Batch = Schemas["Batch"];
export type BatchItem = Schemas["BatchItem"];
export type BatchItemPage = Schemas["BatchItemList"];
export type BatchPage = Schemas["BatchList"];
export type BudgetUse = Schemas["BudgetUse"];
export type Bundle = Schemas["Bundle"];
export type Catalog = Schemas["Catalog"];
export type Environment = Schemas["Environment"];
export type EnvironmentBuild = Schemas["EnvironmentBuild"];
export type EnvironmentFiles = Schemas["EnvironmentFiles"];
export type EnvironmentImport = Schemas["EnvironmentImport"];
export type FiringPage = Schemas["FiringList"];
export type Harness = Schemas["Harness"];
export type InputItem = Schemas["StoredItem"];
export type Item = Schemas["OutputItem"];
export type Key = Schemas["Key"];
export type McpServer = Schemas["McpServer"];
export type Memory = Schemas["Memory"];
export type MemoryGrant = Schemas["MemoryGrant"];
export type MemoryPage = Schemas["MemoryPage"];
export type MemoryRecall = Schemas["MemoryRecall"];
export type MemoryRecord = Schemas["MemoryRecord"];
export type MemoryRecordPage = Schemas["MemoryRecordPage"];
export type Message = Schemas["Message"];
export type MessageList = Schemas["MessageList"];
export type ModelCall = Schemas["ModelCall"];
export type ModelCallList = Schemas["ModelCallList"];
export type Models = Schemas["Backend"];
export type Part = Schemas["Part"];
export type Principal = Schemas["Principal"];
export type Privilege = Schemas["Privilege"];
export type Question = Extract<Item, { type: "input_request" }>;
export type Role = Schemas["Role"];
export type RunDetails = Schemas["RunDetails"];
export type RunState = Schemas["RunState"];
export type Session = Schemas["Session"];
export type SessionPage = Schemas["SessionList"];
export type SessionState = Schemas["SessionState"];
export type Status = Schemas["Status"];
export type Timeline = Schemas["Timeline"];
export type Trigger = Schemas["Trigger"];
export type Turn = Schemas["Turn"];
export type Usage = Schemas["Usage"];

/** UHP calls it a response, a name that the browser has taken. */
export type Task = Omit<Schemas["Response"], "metadata"> & {
  /** The arena keeps its check in a key of its own. */
  metadata: Schemas["ResponseMetadata"] & { harness_id: string; arena_check?: unknown };
};

export type TaskEvent = Schemas["Event"] & { response?: Task };

/** A file of a session. One that is known only from a citation has no size. */
export type Artifact = Pick<Schemas["Artifact"], "id" | "container_id" | "filename"> &
  Partial<Pick<Schemas["Artifact"], "bytes">>;

/** The fields of a harness that its editor changes. */
export type HarnessSettings = Pick<
  Harness,
  | "name"
  | "base"
  | "defaultModel"
  | "systemPrompt"
  | "environment"
  | "disabledTools"
  | "maxStep"
  | "timeoutSeconds"
  | "mcpServers"
  | "skills"
> & { plugins: Bundle[] };

type Grouping = keyof Pick<Schemas["UsageRow"], "day" | "harness" | "model">;

/** A row of the default grouping, which has a day, a harness and a model. */
export type UsageRow = Pick<Schemas["UsageRow"], "model_calls" | "input_tokens" | "output_tokens" | "cost_usd"> &
  Record<Grouping, string>;
export type UsageReport = Omit<Schemas["UsageReport"], "data"> & { data: UsageRow[] };
