import { useState } from "preact/hooks";
import { path, request } from "../../api/http.ts";
import type { MemoryGrant } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useGet } from "../../hooks/load.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { FormDialog } from "../../ui/dialog.tsx";
import { Field, Table } from "../../ui/page.tsx";
import { Await, Failure } from "../../ui/states.tsx";

const PRIVILEGES = ["read", "write", "create", "delete"];
const FIELDS = { principal: "“Who”, unless it names a harness,", privileges: "A grant" };
const GROUPS = ["group:member", "group:viewer", "group:runner", "group:admin"];

export function Grants({ id }: { id: string }) {
  const { findHarness } = useTenant();
  const url = path`/v1/memories/${id}/grants`;
  const grants = useGet<{ data: MemoryGrant[] }>(url);
  const action = useAction();
  const [isGranting, setGranting] = useState(false);
  const revoke = (grant: string) => request(url + path`/${grant}`, { method: "DELETE" }).then(grants.reload);
  const nameOf = (principal: string) => findHarness(principal.replace(/^member:/, ""))?.name ?? principal;
  return (
    <section class="stack">
      <div class="row">
        <h2 class="grow">Access</h2>
        <button onClick={() => setGranting(true)}>Grant access</button>
      </div>
      <Failure error={action.error} />
      <Await value={grants}>
        {({ data }) =>
          data.length === 0 ? (
            <p class="muted">Nobody has been granted anything. Whoever made it holds every privilege.</p>
          ) : (
            <Table columns={["Who", "May", ""]}>
              {data.map((grant) => (
                <tr key={grant.id}>
                  <td class="main verbatim">{nameOf(grant.principal)}</td>
                  <td>{grant.privileges.join(", ")}</td>
                  <td class="number">
                    {grant.inherited ? (
                      <a href={path`#/memories/${grant.memory_id}`}>Inherited</a>
                    ) : (
                      <button onClick={() => action.run(() => revoke(grant.id))}>Revoke</button>
                    )}
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Await>
      {isGranting && <NewGrant id={id} onGranted={grants.reload} onClose={() => setGranting(false)} />}
    </section>
  );
}

function NewGrant({ id, onGranted, onClose }: { id: string; onGranted: () => Promise<void>; onClose: () => void }) {
  const { harnesses, findHarness, isAdmin } = useTenant();
  const [who, setWho] = useState("");
  const harness = findHarness(who);
  async function grant(field: (name: string) => string) {
    const json = { principal: harness ? `member:${harness.id}` : who, privileges: PRIVILEGES.filter(field) };
    await request(path`/v1/memories/${id}/grants`, { method: "POST", json });
    await onGranted();
    if (harness && field("default")) {
      await request(path`/v1/harnesses/${harness.id}/memories`, { method: "PUT", json: { default_memory_id: id } });
    }
  }
  return (
    <FormDialog title="Grant access" verb="Grant" onSubmit={grant} onClose={onClose} fields={FIELDS}>
      <Field label="Who" hint="A harness, a role's group, or a principal such as member:key:backend.">
        <input required list="principals" value={who} onInput={(event) => setWho(event.currentTarget.value)} />
      </Field>
      <datalist id="principals">
        {[...(harnesses.data ?? []).map((each) => each.uhpop_resource), ...GROUPS].map((name) => (
          <option key={name} value={name} />
        ))}
      </datalist>
      <div class="row apart">
        {PRIVILEGES.map((name) => (
          <label key={name} class="check">
            <input name={name} type="checkbox" defaultChecked={name === "read"} /> {name}
          </label>
        ))}
      </div>
      {harness && isAdmin && (
        <label class="check">
          <input name="default" type="checkbox" /> Keep this harness's records and turns here, which needs write
        </label>
      )}
    </FormDialog>
  );
}
