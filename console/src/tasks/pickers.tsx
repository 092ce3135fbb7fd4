import { path } from "../api/http.ts";
import type { Harness, Models } from "../api/types.ts";
import { useGet } from "../hooks/load.ts";

/** An empty model is the harness's default. */
export interface Pair {
  harness: string;
  model: string;
}

export function defaultPair(harnesses: Harness[]): Pair {
  const ready = harnesses.filter((each) => each.uhpop_status.ready);
  return {
    harness: (ready.find((each) => each.uhpop_status.default) ?? ready[0] ?? harnesses[0])?.id ?? "",
    model: "",
  };
}

/** The fields of a request that run it on the pair. */
export function onPair({ harness, model }: Pair, metadata: object = {}) {
  return { model: model || undefined, metadata: { ...metadata, harness_id: harness } };
}

export function PairPicker(props: { harnesses: Harness[]; pair: Pair; onChange: (pair: Pair) => void }) {
  const { harnesses, pair, onChange } = props;
  return (
    <>
      <select
        aria-label="Harness"
        value={pair.harness}
        onChange={(event) => onChange({ harness: event.currentTarget.value, model: "" })}
      >
        {harnesses.map(({ id, name, uhpop_status: { ready } }) => (
          <option key={id} value={id} disabled={!ready}>
            {ready ? name : `${name} (not ready)`}
          </option>
        ))}
      </select>
      <ModelPicker pair={pair} onChange={(model) => onChange({ ...pair, model })} />
    </>
  );
}

export function ModelPicker({ pair, onChange }: { pair: Pair; onChange: (model: string) => void }) {
  const { data } = useGet<Models>(path`/v1/harnesses/${pair.harness}/models`);
  const available = data?.models.filter((model) => model.available).map((model) => model.id) ?? [];
  const others = [...new Set([...available, pair.model])].filter((id) => id && id !== data?.default);
  return (
    <select
      aria-label="Model"
      value={pair.model === data?.default ? "" : pair.model}
      onChange={(event) => onChange(event.currentTarget.value)}
    >
      <option value="">{data?.default || "Default model"}</option>
      {others.map((id) => (
        <option key={id} value={id}>
          {id}
        </option>
      ))}
    </select>
  );
}
