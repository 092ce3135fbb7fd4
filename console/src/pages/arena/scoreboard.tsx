import { useTenant } from "../../hooks/tenant.ts";
import { mean, type Contender, type Figure } from "../../lib/arena.ts";
import { count, dollars, duration } from "../../lib/format.ts";
import { Badge } from "../../ui/badges.tsx";
import { Table } from "../../ui/page.tsx";

const FIGURES: { figure: Figure; label: string; format: (value: number | null) => string }[] = [
  { figure: "cost_usd", label: "Cost", format: dollars },
  { figure: "tokens", label: "Tokens", format: count },
  { figure: "duration_ms", label: "Time", format: duration },
  { figure: "steps", label: "Steps", format: count },
];

export function Scoreboard({ contenders }: { contenders: Contender[] }) {
  const { harnessName } = useTenant();
  return (
    <section class="stack tight" aria-label="Scores">
      <Table columns={["Contender", "Succeeded", ...FIGURES.map(({ label }) => label)]}>
        {contenders.map((contender) => (
          <tr key={contender.runs[0]?.id}>
            <td>
              <b>{harnessName(contender.harnessId)}</b> <span class="muted">{contender.model}</span>
            </td>
            <td>
              <Successes {...contender} />
            </td>
            {FIGURES.map(({ figure, format }) => {
              const value = mean(contender, figure);
              const highest = Math.max(...contenders.map((each) => mean(each, figure) ?? 0));
              return (
                <td key={figure} class="score">
                  {format(value)}
                  <progress aria-hidden="true" max={highest || 1} value={value ?? 0} />
                </td>
              );
            })}
          </tr>
        ))}
      </Table>
      <small>Each figure is the mean of a contender's finished runs, whether or not they succeeded.</small>
    </section>
  );
}

function Successes({ runs, ended, successes }: Contender) {
  const verdict = successes === runs.length ? "good" : successes > 0 ? "warn" : "bad";
  return (
    <Badge tone={ended.length < runs.length ? "busy" : verdict}>
      {successes} of {runs.length}
    </Badge>
  );
}
