import { useState } from "preact/hooks";
import { path, request } from "../../api/http.ts";
import type { Environment, Harness, Models } from "../../api/types.ts";
import { Code, LongText } from "../../content/code.tsx";
import { useGet, useLoad } from "../../hooks/load.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { count, duration } from "../../lib/format.ts";
import { IconButton } from "../../ui/buttons.tsx";
import { Confirm } from "../../ui/dialog.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Facts, Page } from "../../ui/page.tsx";
import { Await, Empty, Notice } from "../../ui/states.tsx";
import { ModelTags } from "../bases.tsx";
import { budgetsOf, isSpent, SpentBudget, useBudgets } from "../usage/budgets.tsx";
import { Readiness } from "./list.tsx";

/** kubectl can change a harness while it is shown. */
const REFRESH_MS = 4000;

export function HarnessPage({ id }: { id: string }) {
  const { harnesses, findHarness } = useTenant();
  const harness = findHarness(id);
  if (harness) return <Detail harness={harness} />;
  return (
    <Page title="Harness">
      <Await value={harnesses}>{() => <Empty icon="harness" title="This tenant has no such harness" />}</Await>
    </Page>
  );
}

function Detail({ harness }: { harness: Harness }) {
  const { ready, reason, message, pool, not_honoured } = harness.uhpop_status;
  const url = path`/v1/harnesses/${harness.id}/manifest`;
  const manifest = useLoad(url, async (signal) => (await request(url, { signal })).text(), REFRESH_MS);
  const budgets = budgetsOf(harness.uhpop_resource, useBudgets(REFRESH_MS).data?.budgets);
  return (
    <Page title={harness.name} lead={harness.baseLabel} actions={<Actions harness={harness} />}>
      {!ready && (
        <Notice tone="bad">
          <b>{reason}.</b> {message}
        </Notice>
      )}
      {budgets.filter(isSpent).map((budget) => (
        <SpentBudget {...budget} />
      ))}
      {pool?.problem && <Notice tone="warn">{pool.problem}</Notice>}
      {not_honoured.length > 0 && (
        <Notice tone="warn">
          <b>These settings have no effect:</b>
          <ul>
            {not_honoured.map((text) => (
              <li>{text}</li>
            ))}
          </ul>
        </Notice>
      )}
      <div class="halves">
        <section class="stack tight">
          <h2>Settings</h2>
          <Settings harness={harness} />
        </section>
        <section class="stack tight">
          <h2>Manifest</h2>
          {manifest.data?.includes("[redacted]") && (
            <Notice tone="warn">
              Values that look like credentials read [redacted]. Put them back before you apply a copy.
            </Notice>
          )}
          <Await value={manifest}>{(text) => <Code label="YAML" text={text} />}</Await>
          {!harness.uhpop_writable && (
            <p class="muted row snug">
              <Icon name="lock" /> Read-only here. Change it with kubectl, Helm or GitOps.
            </p>
          )}
        </section>
      </div>
    </Page>
  );
}

function Settings({ harness }: { harness: Harness }) {
  const models = useGet<Models>(path`/v1/harnesses/${harness.id}/models`, REFRESH_MS);
  const { pool } = harness.uhpop_status;
  const names = (list: { name: string; enabled: boolean }[]) =>
    list.map(({ name, enabled }) => (enabled ? name : `${name} (off)`)).join(", ");
  const facts = {
    Status: <Readiness harness={harness} />,
    Resource: <code>{harness.uhpop_resource}</code>,
    "Default model": harness.defaultModel,
    Models: <Await value={models}>{(data) => <ModelTags {...data} />}</Await>,
    "Warm Pods": pool ? `${pool.warm} of ${pool.wanted}` : "No pool",
    Environment: harness.environment && <EnvironmentLink id={harness.environment} />,
    "Step limit": harness.maxStep && count(harness.maxStep),
    "Time limit": harness.timeoutSeconds && duration(harness.timeoutSeconds * 1000),
    "Disabled tools": harness.disabledTools.join(", "),
    "MCP servers": names(harness.mcpServers),
    Skills: names(harness.skills),
    Plugins: names(harness.plugins),
    "System prompt": harness.systemPrompt && <LongText text={harness.systemPrompt} />,
  };
  return <Facts facts={facts} />;
}

function EnvironmentLink({ id }: { id: string }) {
  const { isMember } = useTenant();
  const environment = useGet<Environment>(isMember ? null : path`/v1/environments/${id}`).data;
  return environment ? <a href={path`#/environments/${id}`}>{environment.name}</a> : <>{id}</>;
}

function Actions({ harness }: { harness: Harness }) {
  const { canRun, isAdmin, harnesses } = useTenant();
  const [isDeleting, setDeleting] = useState(false);
  const remove = async () => {
    await request(path`/v1/harnesses/${harness.id}`, { method: "DELETE" });
    navigate("/harnesses");
    await harnesses.reload();
  };
  return (
    <>
      {isAdmin && harness.uhpop_writable && (
        <>
          <IconButton icon="trash" label="Delete harness" onClick={() => setDeleting(true)} />
          <a class="button" href={path`#/harnesses/${harness.id}/edit`}>
            <Icon name="edit" /> Edit
          </a>
        </>
      )}
      <a class="button" href={path`#/sessions?harness=${harness.id}`}>
        Sessions
      </a>
      {canRun && harness.uhpop_status.ready && (
        <a class="button primary" href={path`#/?harness=${harness.id}`}>
          Run a task
        </a>
      )}
      {isDeleting && (
        <Confirm title={`Delete ${harness.name}?`} verb="Delete" onConfirm={remove} onClose={() => setDeleting(false)}>
          Running tasks finish, and its sessions stay readable.
        </Confirm>
      )}
    </>
  );
}
