import { useState } from "preact/hooks";
import { path, request } from "../../api/http.ts";
import type { Environment, EnvironmentBuild } from "../../api/types.ts";
import { Code, LongText } from "../../content/code.tsx";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { count, size } from "../../lib/format.ts";
import { Ago, Badge } from "../../ui/badges.tsx";
import { Confirm, Dialog } from "../../ui/dialog.tsx";
import { Facts, Page, Table } from "../../ui/page.tsx";
import { Await, Failure, Notice } from "../../ui/states.tsx";
import { BuildBadge } from "./list.tsx";
import { SettingsDialog } from "./settings.tsx";
import { Source } from "./source.tsx";

const POLL_MS = 1500;

interface Props {
  environment: Environment;
  onChanged: () => Promise<void>;
}

export function EnvironmentPage({ id }: { id: string }) {
  const { isAdmin } = useTenant();
  const loaded = useGet<Environment>(path`/v1/environments/${id}`, POLL_MS);
  const actions = isAdmin && loaded.data && <Actions environment={loaded.data} onChanged={loaded.reload} />;
  return (
    <Page title={loaded.data?.name ?? "Environment"} lead={loaded.data?.description} actions={actions}>
      <Await value={loaded}>
        {(environment) => (
          <>
            <Summary environment={environment} />
            {environment.versions.length > 0 && <Versions environment={environment} onChanged={loaded.reload} />}
            <Source id={id} canWrite={isAdmin && environment.uhpop_writable} />
          </>
        )}
      </Await>
    </Page>
  );
}

function Actions({ environment, onChanged }: Props) {
  const url = path`/v1/environments/${environment.id}`;
  const action = useAction();
  const [open, setOpen] = useState<"edit" | "delete">();
  const close = () => setOpen(undefined);
  const build = () => action.run(() => request(`${url}/build`, { method: "POST" }).then(onChanged));
  const save = (json: unknown) => request(url, { method: "PUT", json }).then(onChanged);
  const remove = () => request(url, { method: "DELETE" }).then(() => navigate("/environments"));
  return (
    <>
      <Failure error={action.error} />
      {environment.uhpop_writable && <button onClick={() => setOpen("edit")}>Edit</button>}
      <button onClick={() => setOpen("delete")}>Delete</button>
      <button class="primary" disabled={action.isBusy || environment.status === "building"} onClick={build}>
        Build
      </button>
      {open === "edit" && <SettingsDialog environment={environment} onSave={save} onClose={close} />}
      {open === "delete" && (
        <Confirm title={`Delete ${environment.name}?`} verb="Delete" onConfirm={remove} onClose={close}>
          Its source and all of its versions go. Tasks of a harness that names it are refused from then on.
        </Confirm>
      )}
    </>
  );
}

function Summary({ environment }: Pick<Props, "environment">) {
  const { harnesses } = useTenant();
  const users = harnesses.data?.filter((harness) => harness.environment === environment.id) ?? [];
  const installed = environment.packages.map(({ name, version }) => `${name} ${version}`).join(", ");
  return (
    <Facts
      facts={{
        Status: <BuildBadge status={environment.status} />,
        Folder: <code>{environment.mount}</code>,
        "How it is run": environment.entry,
        "Defined by": !environment.uhpop_writable && `The manifest of ${environment.uhpop_harness}`,
        Harnesses: users.map((harness) => harness.name).join(", "),
        Installed: installed && <LongText text={installed} />,
      }}
    />
  );
}

function Versions({ environment, onChanged }: Props) {
  const { isAdmin } = useTenant();
  const action = useAction();
  const [shown, setShown] = useState<number>();
  const activate = (version: number) =>
    request(path`/v1/environments/${environment.id}/versions/${version}/activate`, { method: "POST" }).then(onChanged);
  return (
    <section class="stack">
      <h2>Versions</h2>
      <Failure error={action.error} />
      <Table columns={["Version", "Status", "Started", "#Packages", "#Size", ""]}>
        {[...environment.versions].reverse().map((each) => (
          <tr key={each.version}>
            <td>Version {each.version}</td>
            <td>
              {each.version === environment.version ? (
                <Badge tone="good">Active</Badge>
              ) : (
                <BuildBadge status={each.status} />
              )}{" "}
              <small>{each.stage}</small>
            </td>
            <td class="muted">
              <Ago seconds={each.started_at} />
            </td>
            <td class="number">{count(each.packages)}</td>
            <td class="number">{size(each.bytes)}</td>
            <td class="number">
              {isAdmin && each.status === "ready" && each.version !== environment.version && (
                <button onClick={() => action.run(() => activate(each.version))}>Activate</button>
              )}{" "}
              <button onClick={() => setShown(each.version)}>Log</button>
            </td>
          </tr>
        ))}
      </Table>
      {shown && <Log id={environment.id} version={shown} onClose={() => setShown(undefined)} />}
    </section>
  );
}

function Log({ id, version, onClose }: { id: string; version: number; onClose: () => void }) {
  const build = useGet<EnvironmentBuild>(path`/v1/environments/${id}/builds/${version}`, POLL_MS);
  return (
    <Dialog title={`Version ${version}`} isWide onClose={onClose}>
      <Await value={build}>
        {({ error, log }) => (
          <>
            {error && <Notice tone="bad">{error}</Notice>}
            <Code label="log" text={log || "It has written nothing."} />
          </>
        )}
      </Await>
    </Dialog>
  );
}
