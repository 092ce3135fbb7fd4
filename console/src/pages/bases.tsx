import type { Base, Catalog, Models } from "../api/types.ts";
import { useGet } from "../hooks/load.ts";
import { Icon } from "../ui/icon.tsx";
import { Page, Table } from "../ui/page.tsx";
import { Await } from "../ui/states.tsx";

type Ability = keyof Base["abilities"];

const ABILITIES: Record<Ability, string> = {
  input_requests: "Questions",
  approvals: "Approvals",
  max_step: "Step limit",
  native_skills: "Native skills",
};

export function BasesPage() {
  const bases = useGet<{ bases: Base[] }>("/v1/bases");
  const catalog = useGet<Catalog>("/v1/models");
  return (
    <Page title="Bases and models" lead="The agents and models that your platform team has installed.">
      <Await value={bases}>
        {({ bases }) => (
          <>
            <Table columns={["Base", "Model APIs", ...Object.values(ABILITIES)]}>
              {bases.map(({ id, label, apis, abilities }) => (
                <tr key={id}>
                  <td>
                    <b>{label}</b> <small class="mono">{id}</small>
                  </td>
                  <td>
                    <Tags names={apis} />
                  </td>
                  {Object.keys(ABILITIES).map((ability) => (
                    <td key={ability}>
                      <Mark isSet={abilities[ability as Ability]} />
                    </td>
                  ))}
                </tr>
              ))}
            </Table>
            <div>
              <h2>Models</h2>
              <p class="muted">
                A base can use a model if a provider offers it through one of the base's APIs, answers, and accepts its
                key.
              </p>
            </div>
            <Await value={catalog}>{(data) => <ModelTable bases={bases} backends={data.backends} />}</Await>
          </>
        )}
      </Await>
    </Page>
  );
}

function ModelTable({ bases, backends }: { bases: Base[] } & Catalog) {
  const ids = [...new Set(Object.values(backends).flatMap(({ models }) => models.map((model) => model.id)))];
  if (ids.length === 0) return <p>No provider offers a model yet. Add one in the chart's values.</p>;
  const labels = (test: (backend: Models) => boolean) =>
    bases.filter(({ id }) => backends[id] && test(backends[id])).map((base) => base.label);
  return (
    <Table columns={["Model", "Can be used by", "Is the default of"]}>
      {ids.sort().map((id) => (
        <tr key={id}>
          <td>{id}</td>
          <td>
            <Tags names={labels(({ models }) => models.some((model) => model.id === id && model.available))} />
          </td>
          <td>
            <Tags names={labels((backend) => backend.default === id)} />
          </td>
        </tr>
      ))}
    </Table>
  );
}

function Mark({ isSet }: { isSet?: boolean }) {
  return (
    <span class={isSet ? "mark good" : "muted"} role="img" aria-label={isSet ? "Yes" : "No"}>
      {isSet ? <Icon name="check" /> : "–"}
    </span>
  );
}

export function ModelTags({ models }: Models) {
  const available = models.filter((model) => model.available);
  return available.length > 0 ? <Tags names={available.map((model) => model.id)} /> : <>None is available.</>;
}

function Tags({ names }: { names: string[] }) {
  if (names.length === 0) return <span class="muted">–</span>;
  return (
    <ul class="chips">
      {names.map((name) => (
        <li key={name} class="tag">
          {name}
        </li>
      ))}
    </ul>
  );
}
