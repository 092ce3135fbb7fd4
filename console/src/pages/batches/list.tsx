import type { ComponentChildren } from "preact";
import { path } from "../../api/http.ts";
import type { Batch, BatchPage } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { usePages } from "../../hooks/pages.ts";
import { dollars } from "../../lib/format.ts";
import { Ago, Badge, type Tone } from "../../ui/badges.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Await, Empty } from "../../ui/states.tsx";

const TONES: Record<Batch["phase"], Tone> = {
  Pending: "plain",
  Running: "busy",
  Suspended: "warn",
  Completed: "good",
  Failed: "bad",
  Cancelled: "plain",
};

export function PhaseBadge({ phase }: Batch) {
  return <Badge tone={TONES[phase]}>{phase}</Badge>;
}

export function BatchesPage() {
  return (
    <Page title="Batches" lead="Each runs one task for every item of a list, a few at a time.">
      <BatchTable
        isArena={false}
        empty={
          <Empty icon="batch" title="No batches yet">
            <p>
              Apply a <code>HarnessBatch</code>, or post one to <code>/v1/batches</code>.
            </p>
          </Empty>
        }
      />
    </Page>
  );
}

/** The comparisons, or else the other batches. */
export function BatchTable({ isArena, empty }: { isArena: boolean; empty?: ComponentChildren }) {
  const pages = usePages("batches");
  const listing = useGet<BatchPage>(path`/v1/batches?arena=${String(isArena)}&limit=25&cursor=${pages.cursor}`, 3000);
  return (
    <Await value={listing}>
      {({ batches, next_cursor }) =>
        batches.length === 0 && !pages.back ? (
          empty
        ) : (
          <>
            <Table columns={[isArena ? "Earlier comparisons" : "Name", "Status", "#Completed", "#Cost", "#Started"]}>
              {batches.map((batch) => (
                <tr key={batch.name} class="linked">
                  <td class="main">
                    <a class="clip" href={path`#/${isArena ? "arena" : "batches"}/${batch.name}`}>
                      {batch.name}
                    </a>
                  </td>
                  <td>
                    <PhaseBadge {...batch} />
                  </td>
                  <td class="number">
                    {batch.completed} of {batch.total}
                  </td>
                  <td class="number">{dollars(batch.cost_usd)}</td>
                  <td class="muted number">
                    <Ago seconds={batch.created_at} />
                  </td>
                </tr>
              ))}
            </Table>
            <Pager pages={pages} next={next_cursor} />
          </>
        )
      }
    </Await>
  );
}
