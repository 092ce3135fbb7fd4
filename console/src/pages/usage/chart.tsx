import { axisTop } from "../../lib/usage.ts";

export interface Series {
  name: string;
  /** One for each day. */
  values: number[];
}

const shortDay = (day: string) =>
  new Date(day).toLocaleDateString(undefined, { month: "short", day: "numeric", timeZone: "UTC" });

export function Swatch({ index }: { index: number }) {
  return <i class={`swatch series-${index}`} />;
}

export function Chart({
  days,
  series,
  format,
}: {
  days: string[];
  series: Series[];
  format: (value: number) => string;
}) {
  const sums = days.map((_, at) => series.reduce((sum, each) => sum + (each.values[at] ?? 0), 0));
  const top = axisTop(Math.max(...sums));
  const labelEvery = Math.ceil(days.length / 5);
  return (
    <div class="chart">
      <div class="axis" aria-hidden="true">
        {[top, top / 2, 0].map((value) => (
          <span>{format(value)}</span>
        ))}
      </div>
      <ol aria-label="Usage by day">
        {days.map((day, at) => {
          const sum = sums[at] ?? 0;
          const parts = series.map(({ name, values }, index) => ({ name, index, value: values[at] ?? 0 }));
          const used = parts.filter((part) => part.value > 0);
          return (
            <li
              key={day}
              class={at < days.length / 2 ? "early" : "late"}
              tabIndex={sum > 0 ? 0 : undefined}
              aria-label={`${shortDay(day)}: ${format(sum)}`}
            >
              {used.map(({ index, value }) => (
                <i class={`bar series-${index}`} style={{ height: `${(100 * value) / top}%` }} />
              ))}
              {(days.length - 1 - at) % labelEvery === 0 && <small class="tick">{shortDay(day)}</small>}
              {sum > 0 && (
                <div class="tip card">
                  <b>
                    {shortDay(day)} · {format(sum)}
                  </b>
                  {used.map(({ name, index, value }) => (
                    <div class="row snug">
                      <Swatch index={index} /> <span class="clip">{name}</span>{" "}
                      <span class="push">{format(value)}</span>
                    </div>
                  ))}
                </div>
              )}
            </li>
          );
        })}
      </ol>
    </div>
  );
}
