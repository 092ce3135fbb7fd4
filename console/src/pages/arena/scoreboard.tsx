import { mean, type Contender, type Figure } from "../../lib/arena.ts";
import { count, dollars, duration } from "../../lib/format.ts";
import { Badge } from "../../ui/badges.tsx";
import { Table } from "../../ui/page.tsx";

const FIGURES: { figure: Figure; label: string; format: (value: number | null) => string }[] = [
  { figure: "cost_usd", label: "Cost", format: dollars },
  { figure: "tokens", label: "Tokens", format: (value) => count(value && Math.round(value)) },
  { figure: "duration_ms", label: "Time", format: duration },
  { figure: "steps", label: "Steps", format: count },
];

export function Scoreboard({ contenders, nameOf }: { contenders: Contender[]; nameOf: (harness: string) => string }) {
  return (
    <section class="stack tight" aria-label="Scores">
      <Table columns={["Contender", "Succeeded", ...FIGURES.map(({ label }) => label)]}>
        {contenders.map((contender) => (
          <tr key={contender.runs[0]?.id}>
            <td class="main">
              <b class="clip" title={nameOf(contender.harnessId)}>
                {nameOf(contender.harnessId)}
              </b>
              <small class="clip">{contender.model}</small>
            </td>
            <td>
              <Successes {...contender} />
            </td>
            {FIGURES.map(({ figure, format }) => {
              const value = mean(contender, figure);
              const highest = Math.max(...contenders.map((each) => mean(each, figure) ?? 0));
              return (
                <td key={figure} class="meter score">
                  {format(value)}
                  <progress aria-hidden="true" max={highest || 1} value={value ?? 0} />
                </td>
              );
            })}
          </tr>
        ))}
      </Table>
      <small>
        Each figure is the mean of a contender's finished runs, whether or not they succeeded. Time includes any wait
        for a Pod, so a harness with warm Pods has a head start.
      </small>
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
