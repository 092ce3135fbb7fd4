import type { Base, Catalog, Environment, HarnessSettings } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { NOT_BLANK } from "../../lib/fields.ts";
import { Field } from "../../ui/page.tsx";

interface BasicsProps {
  settings: HarnessSettings;
  bases: Base[];
  isNew: boolean;
  onChange: (changes: Partial<HarnessSettings>) => void;
}

export function Basics({ settings, bases, isNew, onChange }: BasicsProps) {
  const offered = useGet<Catalog>("/v1/models").data?.backends[settings.base];
  const available = offered?.models.filter((model) => model.available).map((model) => model.id) ?? [];
  const environments = useGet<{ environments: Environment[] }>("/v1/environments").data?.environments ?? [];
  const limit = (name: "maxStep" | "timeoutSeconds") => (
    <input
      type="number"
      min={1}
      placeholder="The server's default"
      value={settings[name] ?? ""}
      onInput={({ currentTarget: { value } }) => onChange({ [name]: value ? Number(value) : null })}
    />
  );
  return (
    <section class="card padded stack">
      <Field label="Name">
        <input
          {...NOT_BLANK}
          value={settings.name}
          onInput={(event) => onChange({ name: event.currentTarget.value })}
        />
      </Field>
      <div class="fields">
        <Field label="Base" hint="The agent that it runs. It cannot change later.">
          <select
            disabled={!isNew}
            value={settings.base}
            onChange={(event) => onChange({ base: event.currentTarget.value, defaultModel: "", disabledTools: [] })}
          >
            {bases.map(({ id, label }) => (
              <option key={id} value={id}>
                {label}
              </option>
            ))}
          </select>
        </Field>
        <Field label="Default model">
          <select
            value={settings.defaultModel}
            onChange={(event) => onChange({ defaultModel: event.currentTarget.value })}
          >
            {[...new Set(["", ...available, settings.defaultModel])].map((id) => (
              <option key={id} value={id}>
                {id || "The base's default"}
              </option>
            ))}
          </select>
        </Field>
      </div>
      <Field label="System prompt" hint="Added to the base's own.">
        <textarea
          value={settings.systemPrompt}
          onInput={(event) => onChange({ systemPrompt: event.currentTarget.value })}
        />
      </Field>
      <Field label="Environment" hint="A project that its sessions get read-only.">
        <select value={settings.environment} onChange={(event) => onChange({ environment: event.currentTarget.value })}>
          {[...new Set(["", ...environments.map(({ id }) => id), settings.environment])].map((id) => (
            <option key={id} value={id}>
              {environments.find((each) => each.id === id)?.name ?? (id || "None")}
            </option>
          ))}
        </select>
      </Field>
      <div class="fields">
        <Field label="Step limit">{limit("maxStep")}</Field>
        <Field label="Time limit in seconds">{limit("timeoutSeconds")}</Field>
      </div>
    </section>
  );
}
