import { path } from "../../api/http.ts";
import type { UsageReport, UsageRow } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { setQuery } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { writeCsv } from "../../lib/csv.ts";
import { count, dollars } from "../../lib/format.ts";
import { save } from "../../lib/save.ts";
import { lastDays, ranked, total, type Totals } from "../../lib/usage.ts";
import { Segments } from "../../ui/buttons.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Page, Table } from "../../ui/page.tsx";
import { Await, Empty } from "../../ui/states.tsx";
import { Chart, Swatch } from "./chart.tsx";

const SPANS = { "7": "7 days", "30": "30 days", "90": "90 days" };
const GROUPS = { harness: "By harness", model: "By model" };
const METRICS = { cost: "Cost", tokens: "Tokens", calls: "Calls" };
const MEASURES = {
  cost: (totals: Totals) => totals.cost_usd,
  tokens: (totals: Totals) => totals.input_tokens + totals.output_tokens,
  calls: (totals: Totals) => totals.model_calls,
};
/** The rest share one more colour. */
const COLOURS = 5;

function chosen<T extends string>(options: Record<T, string>, value: string | null, usual: NoInfer<T>): T {
  return value !== null && Object.hasOwn(options, value) ? (value as T) : usual;
}

export function UsagePage({ query }: { query: URLSearchParams }) {
  const span = chosen(SPANS, query.get("days"), "30");
  const days = lastDays(Number(span), Date.now());
  const [from = "", today = ""] = [days[0], days.at(-1)];
  // The month's budget needs the whole month, whatever the span.
  const start = [from, `${today.slice(0, 8)}01`].sort()[0]!;
  const report = useGet<UsageReport>(path`/v1/usage?from=${start}&to=${today}`, 30_000);
  const rows = report.data?.data.filter((row) => row.day >= from) ?? [];
  const actions = (
    <>
      <Segments label="Period" options={SPANS} value={span} onChange={(days) => setQuery({ days })} />
      <button
        disabled={rows.length === 0}
        onClick={() => save(`usage-${today}.csv`, "text/csv", writeCsv(rows.map((row) => ({ ...row }))))}
      >
        <Icon name="download" /> CSV
      </button>
    </>
  );
  return (
    <Page title="Usage" lead="Days are in UTC. A model without a price adds no cost." actions={actions}>
      <Await value={report}>
        {(data) => (
          <>
            <Tiles totals={total(rows)} />
            <Budgets report={data} today={today} />
            {rows.length > 0 ? (
              <Breakdown rows={rows} days={days} query={query} />
            ) : (
              <Empty icon="usage" title="No model calls in this period" />
            )}
          </>
        )}
      </Await>
    </Page>
  );
}

function Tiles({ totals }: { totals: Totals }) {
  const tiles = {
    Cost: dollars(totals.cost_usd),
    "Input tokens": count(totals.input_tokens),
    "Output tokens": count(totals.output_tokens),
    "Model calls": count(totals.model_calls),
  };
  return (
    <dl class="tiles">
      {Object.entries(tiles).map(([name, value]) => (
        <div key={name} class="card padded">
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}

function Budgets({ report, today }: { report: UsageReport; today: string }) {
  const meters = (["day", "month"] as const).flatMap((period) => {
    const spent = total(report.data.filter((row) => row.day.startsWith(period === "day" ? today : today.slice(0, 7))));
    const { usd, tokens } = report.budget?.[period] ?? {};
    const name = period === "day" ? "Today's" : "This month's";
    return [
      { name: `${name} budget`, used: spent.cost_usd, limit: usd, format: dollars },
      { name: `${name} tokens`, used: MEASURES.tokens(spent), limit: tokens, format: count },
    ];
  });
  return (
    <>
      {meters.map(
        ({ name, used, limit, format }) =>
          limit != null && (
            <label key={name} class="card padded row">
              <b>{name}</b>
              <progress class="grow" max={limit} value={used} />
              {format(used)} of {format(limit)}
            </label>
          ),
      )}
    </>
  );
}

function Breakdown({ rows, days, query }: { rows: UsageRow[]; days: string[]; query: URLSearchParams }) {
  const { findHarness } = useTenant();
  const by = chosen(GROUPS, query.get("by"), "harness");
  const metric = chosen(METRICS, query.get("metric"), total(rows).cost_usd > 0 ? "cost" : "tokens");
  const measure = MEASURES[metric];
  const label = (name: string) => (by === "harness" && findHarness(name)?.name) || name;
  const groups = ranked(rows, by, measure);
  const others = groups.slice(COLOURS).flatMap((group) => group.rows);
  const shown = [...groups.slice(0, COLOURS), ...(others.length > 0 ? [{ name: "Others", rows: others }] : [])];
  const series = shown.map(({ name, rows }) => ({
    name: label(name),
    values: days.map((day) => measure(total(rows.filter((row) => row.day === day)))),
  }));
  return (
    <>
      <section class="card padded stack">
        <div class="row apart">
          <Segments label="Figure" options={METRICS} value={metric} onChange={(metric) => setQuery({ metric })} />
          <Segments label="Grouping" options={GROUPS} value={by} onChange={(by) => setQuery({ by })} />
        </div>
        <Chart days={days} series={series} format={metric === "cost" ? dollars : count} />
      </section>
      <Table columns={[by === "harness" ? "Harness" : "Model", "#Calls", "#Input tokens", "#Output tokens", "#Cost"]}>
        {groups.map(({ name, totals }, index) => (
          <tr key={name}>
            <td>
              <Swatch index={Math.min(index, COLOURS)} /> {label(name)}
            </td>
            <td class="number">{count(totals.model_calls)}</td>
            <td class="number">{count(totals.input_tokens)}</td>
            <td class="number">{count(totals.output_tokens)}</td>
            <td class="number">{dollars(totals.cost_usd)}</td>
          </tr>
        ))}
      </Table>
    </>
  );
}
