import { useState } from "preact/hooks";
import type { Harness } from "../../api/types.ts";
import { navigate } from "../../hooks/route.ts";
import { useStored } from "../../hooks/stored.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { plural } from "../../lib/format.ts";
import { Composer } from "../../tasks/composer.tsx";
import { defaultPair, PairPicker, type Pair } from "../../tasks/pickers.tsx";
import { Ago } from "../../ui/badges.tsx";
import { IconButton } from "../../ui/buttons.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Field, Page, Table } from "../../ui/page.tsx";
import { Await } from "../../ui/states.tsx";
import { NoHarnesses } from "../harnesses/list.tsx";
import { launch, MAX_PAIRS, MAX_RUNS, type Plan } from "./launch.ts";

const REMEMBERED = 10;

/** It has no prompt or output, since it outlasts a sign-out. */
interface Remembered {
  to: string;
  label: string;
  seconds: number;
}

export function ArenaPage() {
  const { harnesses, principal } = useTenant();
  const [earlier, setEarlier] = useStored<Remembered[]>("localStorage", `arenas:${principal.tenant}`, []);
  const remember = (latest: Remembered) => setEarlier([latest, ...earlier].slice(0, REMEMBERED));
  return (
    <Page title="Arena" lead="Run one task on several harnesses and models, and compare what comes back." isNarrow>
      <Await value={harnesses}>
        {(list) => (list.length > 0 ? <Setup harnesses={list} onLaunched={remember} /> : <NoHarnesses />)}
      </Await>
      {earlier.length > 0 && (
        <Table columns={["Earlier in this browser", "#Started"]}>
          {earlier.map(({ to, label, seconds }) => (
            <tr key={to} class="linked">
              <td class="main">
                <a class="clip" href={`#${to}`}>
                  {label}
                </a>
              </td>
              <td class="muted number">
                <Ago seconds={seconds} />
              </td>
            </tr>
          ))}
        </Table>
      )}
    </Page>
  );
}

/** With one more pair, on a harness that is not yet among them if there is one. */
function extended(pairs: Pair[], harnesses: Harness[]): Pair[] {
  const unused = harnesses.filter(
    ({ id, uhpop_status }) => uhpop_status.ready && !pairs.some((pair) => pair.harness === id),
  );
  return [...pairs, defaultPair(unused.length > 0 ? unused : harnesses)];
}

function Setup({ harnesses, onLaunched }: { harnesses: Harness[]; onLaunched: (latest: Remembered) => void }) {
  const { harnessName } = useTenant();
  const [plan, setPlan] = useState<Plan>({ pairs: extended([defaultPair(harnesses)], harnesses), runs: 1, check: "" });
  const change = (changes: Partial<Plan>) => setPlan((old) => ({ ...old, ...changes }));
  const { pairs, runs, check } = plan;

  async function start(input: object[]) {
    const { to, refusals } = await launch(plan, input, harnessName);
    const label = pairs.map((pair) => `${harnessName(pair.harness)} ${pair.model}`.trim()).join(" vs ");
    onLaunched({ to, label, seconds: Date.now() / 1000 });
    navigate(to, { state: { refusals } });
  }

  return (
    <>
      <section class="card padded stack">
        <div class="row apart">
          <h2>Contenders</h2>
          <button disabled={pairs.length >= MAX_PAIRS} onClick={() => change({ pairs: extended(pairs, harnesses) })}>
            <Icon name="plus" /> Add a contender
          </button>
        </div>
        <div class="stack tight">
          {pairs.map((pair, index) => (
            <div class="contender" role="group" aria-label={`Contender ${index + 1}`}>
              <span class="tag">{index + 1}</span>
              <PairPicker
                harnesses={harnesses}
                pair={pair}
                onChange={(pair) => change({ pairs: pairs.with(index, pair) })}
              />
              {pairs.length > 1 && (
                <IconButton icon="close" label="Remove" onClick={() => change({ pairs: pairs.toSpliced(index, 1) })} />
              )}
            </div>
          ))}
        </div>
        <div class="fields uneven">
          <Field label="Runs of each">
            <select value={runs} onChange={(event) => change({ runs: Number(event.currentTarget.value) })}>
              {Array.from({ length: MAX_RUNS }, (_, index) => (
                <option>{index + 1}</option>
              ))}
            </select>
          </Field>
          <Field
            label="Check command"
            hint="Optional. It runs in each finished workspace, and exit code 0 means success."
          >
            <input
              class="mono"
              placeholder="python3 -m unittest"
              spellcheck={false}
              value={check}
              onInput={(event) => change({ check: event.currentTarget.value })}
            />
          </Field>
        </div>
      </section>
      <Composer
        draftKey="arena"
        placeholder="The task that every contender gets"
        verb={`Start ${plural(pairs.length * runs, "run")}`}
        onSend={start}
        needsModifier
      />
    </>
  );
}
