import type { Environment } from "../../api/types.ts";
import { NOT_BLANK } from "../../lib/fields.ts";
import { FormDialog } from "../../ui/dialog.tsx";
import { Field } from "../../ui/page.tsx";

const MANAGERS = { pip: "Python packages", npm: "Node.js packages", apt: "Debian packages" };
const FIELDS = { name: "The name", description: "The description", entry: "“How it is run”" };
type Manager = keyof typeof MANAGERS;

interface SettingsProps {
  /** Absent for a new one. */
  environment?: Environment;
  onSave: (json: unknown) => Promise<unknown>;
  onClose: () => void;
}

export function SettingsDialog({ environment, onSave, onClose }: SettingsProps) {
  const managers = Object.keys(MANAGERS) as Manager[];
  const save = (field: (name: string) => string) => {
    const lines = (manager: Manager) =>
      field(manager)
        .split("\n")
        .filter((line) => line.trim());
    const packages = Object.fromEntries(managers.map((manager) => [manager, lines(manager)]));
    return onSave({ name: field("name"), description: field("description"), entry: field("entry"), packages });
  };
  const [title, verb] = environment ? ["Edit environment", "Save"] : ["New environment", "Create environment"];
  return (
    <FormDialog title={title} verb={verb} onSubmit={save} onClose={onClose} fields={FIELDS}>
      <Field label="Name">
        <input name="name" {...NOT_BLANK} autocomplete="off" defaultValue={environment?.name} />
      </Field>
      <Field label="Description">
        <input name="description" autocomplete="off" defaultValue={environment?.description} />
      </Field>
      <Field label="How it is run" hint="The agent is told this as it is written.">
        <input name="entry" autocomplete="off" defaultValue={environment?.entry} />
      </Field>
      {managers.map((manager) => (
        <Field key={manager} label={`${MANAGERS[manager]}, one on each line`}>
          <textarea
            name={manager}
            class="mono"
            rows={2}
            defaultValue={environment?.declared[manager].map((each) => each.spec).join("\n")}
          />
        </Field>
      ))}
    </FormDialog>
  );
}
