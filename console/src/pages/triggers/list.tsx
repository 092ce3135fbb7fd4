import { path } from "../../api/http.ts";
import type { Trigger } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { Badge } from "../../ui/badges.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Await, Empty } from "../../ui/states.tsx";

export function TriggerBadge({ reason }: Trigger) {
  if (reason === "") return <Badge tone="plain">Pending</Badge>;
  return <Badge tone={reason === "Ready" ? "good" : reason === "Suspended" ? "warn" : "bad"}>{reason}</Badge>;
}

export function sourceOf({ cron, time_zone, webhook }: Trigger): string {
  return cron === null ? `${webhook} webhook` : `${cron} in ${time_zone ?? "UTC"}`;
}

export function TriggersPage() {
  const listing = useGet<{ triggers: Trigger[] }>("/v1/triggers", 3000);
  return (
    <Page title="Triggers" lead="Each starts work on a schedule, or when a webhook arrives.">
      <Await value={listing}>
        {({ triggers }) =>
          triggers.length === 0 ? (
            <Empty icon="trigger" title="No triggers yet">
              <p>
                Apply a <code>HarnessTrigger</code> with kubectl.
              </p>
            </Empty>
          ) : (
            <Table columns={["Name", "Source", "Status", "#Running", "#Waiting"]}>
              {triggers.map((trigger) => (
                <tr key={trigger.name} class="linked">
                  <td class="main">
                    <a class="clip" href={path`#/triggers/${trigger.name}`}>
                      {trigger.name}
                    </a>
                  </td>
                  <td class="muted">{sourceOf(trigger)}</td>
                  <td>
                    <TriggerBadge {...trigger} />
                  </td>
                  <td class="number">{trigger.active}</td>
                  <td class="number">{trigger.waiting}</td>
                </tr>
              ))}
            </Table>
          )
        }
      </Await>
    </Page>
  );
}
