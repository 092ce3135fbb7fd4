import type { UserMessage } from "../../api/uploads.ts";
import type { Harness } from "../../api/types.ts";
import { useDraft } from "../../hooks/stored.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { plural } from "../../lib/format.ts";
import { Composer } from "../../tasks/composer.tsx";
import { defaultPair, PairPicker, type Pair } from "../../tasks/pickers.tsx";
import { IconButton } from "../../ui/buttons.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Field, Page } from "../../ui/page.tsx";
import { Await } from "../../ui/states.tsx";
import { BatchTable } from "../batches/list.tsx";
import { NoHarnesses } from "../harnesses/list.tsx";
import { launch, MAX_PAIRS, MAX_RUNS, MAX_TASKS, type Brief, type Plan } from "./launch.ts";

export function ArenaPage() {
  const { harnesses } = useTenant();
  return (
    <Page title="Arena" lead="Give several harnesses and models the same tasks, and compare what comes back." isNarrow>
      <Await value={harnesses}>{(list) => (list.length > 0 ? <Setup harnesses={list} /> : <NoHarnesses />)}</Await>
      <BatchTable isArena />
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

function Setup({ harnesses }: { harnesses: Harness[] }) {
  const firstPairs = extended([defaultPair(harnesses)], harnesses);
  const [draft, setPlan] = useDraft<Plan>("arena-plan", {
    name: "",
    pairs: firstPairs,
    runs: 1,
    check: "",
    moreTasks: [],
  });
  // A draft can name a harness that has been deleted since.
  const present = draft.pairs.filter((pair) => harnesses.some(({ id }) => id === pair.harness));
  const plan = { ...draft, pairs: present.length > 0 ? present : firstPairs };
  const change = (changes: Partial<Plan>) => setPlan({ ...plan, ...changes });
  const { name, pairs, runs, check, moreTasks } = plan;
  const start = async (messages: UserMessage[]) => {
    const comparison = await launch(plan, messages, harnesses);
    // The contenders stay for the next comparison, and what belongs to this one's tasks goes.
    change({ name: "", check: "", moreTasks: [] });
    return `/arena/${comparison}`;
  };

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
        <Field label="Name" hint="Optional. Lower-case letters, digits and hyphens.">
          <input maxLength={63} value={name} onInput={(event) => change({ name: event.currentTarget.value })} />
        </Field>
      </section>
      <Composer
        draftKey="arena"
        placeholder="The task that every contender gets"
        verb={`Start ${plural(pairs.length * runs * (1 + moreTasks.length), "run")}`}
        onSend={start}
        needsModifier
      />
      <MoreTasks tasks={moreTasks} onChange={(moreTasks) => change({ moreTasks })} />
    </>
  );
}

/** The tasks of a set, besides the one in the composer. All get its files. */
function MoreTasks({ tasks, onChange }: { tasks: Brief[]; onChange: (tasks: Brief[]) => void }) {
  return (
    <>
      {tasks.map((task, at) => {
        const edit = (changes: Partial<Brief>) => onChange(tasks.with(at, { ...task, ...changes }));
        return (
          <section class="card padded stack" aria-label={`Task ${at + 2}`}>
            <div class="row apart">
              <h2>Task {at + 2}</h2>
              <IconButton icon="close" label="Remove" onClick={() => onChange(tasks.toSpliced(at, 1))} />
            </div>
            <Field label="Text">
              <textarea rows={3} value={task.input} onInput={(event) => edit({ input: event.currentTarget.value })} />
            </Field>
            <Field label="Its check">
              <input
                class="mono"
                spellcheck={false}
                value={task.check}
                onInput={(event) => edit({ check: event.currentTarget.value })}
              />
            </Field>
          </section>
        );
      })}
      <div class="row end">
        <button disabled={tasks.length + 1 >= MAX_TASKS} onClick={() => onChange([...tasks, { input: "", check: "" }])}>
          <Icon name="plus" /> Add another task
        </button>
      </div>
    </>
  );
}
