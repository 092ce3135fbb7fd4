import { useState } from "preact/hooks";
import { call, path } from "../../api/http.ts";
import type { Environment } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { count, size } from "../../lib/format.ts";
import { Ago, Badge, type Tone } from "../../ui/badges.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { SettingsDialog } from "./settings.tsx";

const STATUSES: Record<string, [string, Tone]> = {
  empty: ["Not built", "plain"],
  building: ["Building", "busy"],
  ready: ["Ready", "good"],
  failed: ["Failed", "bad"],
};

export function BuildBadge({ status }: { status: string }) {
  const [label, tone] = STATUSES[status] ?? [status, "plain"];
  return <Badge tone={tone}>{label}</Badge>;
}

export function EnvironmentsPage() {
  const { isAdmin } = useTenant();
  const listing = useGet<{ environments: Environment[] }>("/v1/environments", 4000);
  const [isCreating, setCreating] = useState(false);
  const create = async (json: unknown) => {
    const made = await call<Environment>("/v1/environments", { method: "POST", json });
    navigate(path`/environments/${made.id}`);
  };
  const button = isAdmin && (
    <button class="primary" onClick={() => setCreating(true)}>
      <Icon name="plus" /> New environment
    </button>
  );
  return (
    <Page title="Environments" lead="Projects that are built once, and that sessions get read-only." actions={button}>
      <Await value={listing}>
        {({ environments }) =>
          environments.length === 0 ? (
            <Empty icon="environment" title="No environments yet">
              <p>An admin can create one here, fill it with a project's files, and build it.</p>
            </Empty>
          ) : (
            <Table columns={["Name", "Status", "#Version", "#Packages", "#Source", "#Changed"]}>
              {environments.map((each) => (
                <tr key={each.id} class="linked">
                  <td class="main">
                    <a class="clip" href={path`#/environments/${each.id}`}>
                      {each.name}
                    </a>
                    <small class="clip">{each.description}</small>
                  </td>
                  <td>
                    <BuildBadge status={each.status} />
                  </td>
                  <td class="number">{count(each.version)}</td>
                  <td class="number">{count(each.packages.length)}</td>
                  <td class="number">{size(each.files.bytes)}</td>
                  <td class="muted number">
                    <Ago seconds={each.updatedAt / 1000} />
                  </td>
                </tr>
              ))}
            </Table>
          )
        }
      </Await>
      {isCreating && <SettingsDialog onSave={create} onClose={() => setCreating(false)} />}
    </Page>
  );
}
