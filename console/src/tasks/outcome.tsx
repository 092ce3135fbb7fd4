import type { Task } from "../api/types.ts";
import { Code } from "../content/code.tsx";
import { ExternalLink } from "../content/markdown.tsx";
import { Fold } from "../content/steps.tsx";
import { count, dollars, duration } from "../lib/format.ts";
import { Notice } from "../ui/states.tsx";

const LIMITS: Record<string, string> = {
  max_steps: "The task used all of its steps.",
  timeout: "The task ran out of time.",
  max_output_tokens: "The task or its model ran out of output tokens.",
  uhpop_output_limit: "The task wrote more output than the server keeps.",
  uhpop_budget_exhausted: "A budget is spent.",
};

/** Why a task ended as it did, and what else the server noted about it. */
export function Outcome({ task }: { task: Task }) {
  const { uhpop_refusals: refusals, uhpop_stderr: stderr } = task.metadata;
  return (
    <>
      <Cause {...task} />
      {task.metadata.uhpop_repairs && <Notice tone="warn">{task.metadata.uhpop_repairs}</Notice>}
      {task.metadata.uhpop_not_enforced && <Notice tone="warn">{task.metadata.uhpop_not_enforced}</Notice>}
      {task.metadata.uhpop_mcp_unavailable?.map(({ name, reason }) => (
        <Notice key={name} tone="warn">
          The MCP server <code>{name}</code> was unavailable: {reason}
        </Notice>
      ))}
      {refusals?.map(({ target, reason }) => (
        <Notice key={target} tone="warn">
          Kept from <code>{target}</code>: {reason}
        </Notice>
      ))}
      <GitResult git={task.metadata.uhpop_git} note={task.metadata.uhpop_git_note} />
      {stderr && (
        <Fold icon="alert" title="Standard error">
          <Code label="stderr" text={stderr} />
        </Fold>
      )}
      <CheckResult check={task.metadata.uhpop_check} />
    </>
  );
}

/** Why a task failed, or which limit ended it. */
export function Cause(task: Pick<Task, "status"> & Partial<Pick<Task, "error" | "incomplete_details">>) {
  const reason = task.incomplete_details?.reason;
  return (
    <>
      {task.status === "failed" && task.error && (
        <Notice tone="bad">
          {task.error.message} <code class="tag">{task.error.code}</code>
        </Notice>
      )}
      {reason && reason !== "input_required" && <Notice tone="warn">{LIMITS[reason] ?? reason}</Notice>}
    </>
  );
}

export function GitResult({ git, note }: { git: Task["metadata"]["uhpop_git"]; note?: string }) {
  return (
    <>
      {note && <Notice tone="warn">{note}</Notice>}
      {git && (
        <Notice tone="good">
          The branch <code>{git.branch}</code> is at <code>{git.commit.slice(0, 8)}</code>.{" "}
          {git.pull_request_url && <ExternalLink href={git.pull_request_url}>Open the pull request</ExternalLink>}
        </Notice>
      )}
    </>
  );
}

export function CheckResult({ check }: { check: Task["metadata"]["uhpop_check"] }) {
  if (!check) return null;
  return (
    <Fold
      icon={check.passed ? "check" : "close"}
      title={check.passed ? "Check passed" : "Check failed"}
      hint={check.exit_code === null ? "no exit code" : `exit code ${check.exit_code}`}
    >
      <Code label="output" text={check.output} />
    </Fold>
  );
}

export function Figures({ task, hasModel }: { task: Task; hasModel?: boolean }) {
  const { model, usage } = task;
  const figures = [
    hasModel && model,
    task.uhpop_duration_ms !== undefined && duration(task.uhpop_duration_ms),
    usage && `${count(usage.total_tokens)} tokens`,
    usage?.uhpop_cost_usd != null && dollars(usage.uhpop_cost_usd),
  ];
  return <small>{figures.filter(Boolean).join(" · ")}</small>;
}
