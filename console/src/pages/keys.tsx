import { useState } from "preact/hooks";
import { call, path, request } from "../api/http.ts";
import type { Key, Role } from "../api/types.ts";
import { useAction } from "../hooks/action.ts";
import { useGet } from "../hooks/load.ts";
import { useTenant } from "../hooks/tenant.ts";
import { day } from "../lib/format.ts";
import { Ago, Badge } from "../ui/badges.tsx";
import { CopyField } from "../ui/buttons.tsx";
import { Confirm, Dialog } from "../ui/dialog.tsx";
import { Icon } from "../ui/icon.tsx";
import { Field, Page, Table } from "../ui/page.tsx";
import { Await, Empty, Failure, Notice } from "../ui/states.tsx";

const ROLES = {
  member: "Runs tasks, and reads and deletes only its own sessions and files.",
  viewer: "Reads harnesses, sessions, files and usage.",
  runner: "Reads everything but keys, and runs, shares and deletes sessions.",
  admin: "Does all that a runner does, and manages harnesses and keys.",
};
const DAY_MS = 86_400_000;

export function KeysPage() {
  const { principal } = useTenant();
  const keys = useGet<{ keys: Key[] }>("/v1/keys", 3000);
  const [isCreating, setCreating] = useState(false);
  const [doomed, setDoomed] = useState<string>();
  const revoke = (name: string) => request(path`/v1/keys/${name}`, { method: "DELETE" }).then(keys.reload);
  const create = (
    <button class="primary" onClick={() => setCreating(true)}>
      <Icon name="plus" /> New key
    </button>
  );
  return (
    <Page
      title="API keys"
      lead={`Each opens ${principal.tenant} to the API, the CLI and this console.`}
      actions={create}
    >
      <Await value={keys}>
        {({ keys }) =>
          keys.length === 0 ? (
            <Empty icon="key" title="No keys yet" />
          ) : (
            <Table columns={["Name", "Role", "Status", "Created", "Expires", ""]}>
              {keys.map((each) => (
                <Row key={each.name} entry={each} onRevoke={() => setDoomed(each.name)} />
              ))}
            </Table>
          )
        }
      </Await>
      {isCreating && <NewKey onCreated={keys.reload} onClose={() => setCreating(false)} />}
      {doomed && (
        <Confirm
          title={`Revoke ${doomed}?`}
          verb="Revoke"
          onConfirm={() => revoke(doomed)}
          onClose={() => setDoomed(undefined)}
        >
          Whatever uses it loses access at once.
          {principal.name === `key:${doomed}` && " You signed in with it, so you will be signed out."}
        </Confirm>
      )}
    </Page>
  );
}

function Row({ entry, onRevoke }: { entry: Key; onRevoke: () => void }) {
  return (
    <tr>
      <td class="main">
        <b class="verbatim">{entry.name}</b>
        {entry.problem && <small class="verbatim">{entry.problem}</small>}
      </td>
      <td>{entry.role}</td>
      <td>{entry.problem ? <Badge tone="bad">Unusable</Badge> : <Badge tone="good">Active</Badge>}</td>
      <td class="muted">
        <Ago seconds={entry.created_at} />
      </td>
      <td class="muted">{entry.expires ? day(new Date(entry.expires)) : "Never"}</td>
      <td class="number">
        {entry.revocable ? <button onClick={onRevoke}>Revoke</button> : <small>Managed in Kubernetes</small>}
      </td>
    </tr>
  );
}

function NewKey({ onCreated, onClose }: { onCreated: () => Promise<void>; onClose: () => void }) {
  const [name, setName] = useState("");
  const [role, setRole] = useState<Role>("runner");
  const [days, setDays] = useState(90);
  const [secret, setSecret] = useState<string>();
  const action = useAction();
  const create = action.onSubmit(async () => {
    const expires = days ? new Date(Date.now() + days * DAY_MS).toISOString() : undefined;
    setSecret((await call<{ key: string }>("/v1/keys", { method: "POST", json: { name, role, expires } })).key);
    await onCreated();
  });
  if (secret) {
    return (
      <Dialog key="created" title="Your new key" onClose={onClose}>
        <Notice tone="warn">Copy it now. The server keeps only its hash, and cannot show it again.</Notice>
        <CopyField label="Key" text={secret} />
        <div class="row end">
          <button class="primary" onClick={onClose}>
            Done
          </button>
        </div>
      </Dialog>
    );
  }
  return (
    <Dialog title="New key" onClose={onClose}>
      <form class="stack" onSubmit={create}>
        <Field label="Name" hint="Lower-case letters, digits and hyphens.">
          <input required autocomplete="off" value={name} onInput={(event) => setName(event.currentTarget.value)} />
        </Field>
        <Field label="Role" hint={ROLES[role]}>
          <select value={role} onChange={(event) => setRole(event.currentTarget.value as Role)}>
            {Object.keys(ROLES).map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        </Field>
        <Field label="Expires">
          <select value={days} onChange={(event) => setDays(Number(event.currentTarget.value))}>
            {[7, 30, 90, 365, 0].map((each) => (
              <option key={each} value={each}>
                {each ? `In ${each} days` : "Never"}
              </option>
            ))}
          </select>
        </Field>
        <Failure error={action.error} fields={{ name: "The name" }} />
        <div class="row end">
          <button class="primary" disabled={action.isBusy}>
            Create key
          </button>
        </div>
      </form>
    </Dialog>
  );
}
