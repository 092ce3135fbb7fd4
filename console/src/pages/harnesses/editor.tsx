import { useRef, useState } from "preact/hooks";
import { create } from "../../api/create.ts";
import { ApiError, call, path, request } from "../../api/http.ts";
import type { Base, Harness, HarnessSettings } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useLeaveWarning } from "../../hooks/leaving.ts";
import { useGet, useLoad } from "../../hooks/load.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Page } from "../../ui/page.tsx";
import { Await, Failure, Notice } from "../../ui/states.tsx";
import { Basics } from "./basics.tsx";
import { Plugins, Skills } from "./bundles.tsx";
import { McpServers } from "./mcp-servers.tsx";
import { Tools } from "./tools.tsx";
import { FIELDS, validate } from "./validation.ts";

const BLANK: HarnessSettings = {
  name: "",
  base: "",
  defaultModel: "",
  systemPrompt: "",
  environment: "",
  disabledTools: [],
  maxStep: null,
  timeoutSeconds: null,
  mcpServers: [],
  skills: [],
  plugins: [],
};

const PRECONDITION_FAILED = 412;
const CONFLICT =
  "Someone else has changed this harness. The form now has your changes on top of theirs. Check it and save again.";

export function NewHarnessPage() {
  const save = (json: HarnessSettings) => create<Harness>("/v1/harnesses", json);
  return (
    <Page title="New harness" isNarrow>
      <Editor initial={BLANK} onSave={save} />
    </Page>
  );
}

export function EditHarnessPage({ id }: { id: string }) {
  const url = path`/v1/harnesses/${id}`;
  const read = useLoad(url, async (signal) => {
    const reply = await request(url, { signal });
    const harness = (await reply.json()) as Harness;
    const settings = Object.fromEntries(Object.entries(harness).filter(([name]) => name in BLANK));
    // A proxy that compresses the answer marks its tag as weak.
    const tag = reply.headers.get("ETag")?.replace(/^W\//, "") ?? "*";
    return { settings: { ...BLANK, ...settings }, tag, isWritable: harness.uhpop_writable };
  });
  async function save(json: HarnessSettings, tag: string) {
    try {
      return await call<Harness>(url, { method: "PUT", json, headers: { "If-Match": tag } });
    } catch (error) {
      if (!(error instanceof ApiError && error.status === PRECONDITION_FAILED)) throw error;
      await read.reload();
      throw new Error(CONFLICT, { cause: error });
    }
  }
  return (
    <Page title="Edit harness" isNarrow>
      <Await value={read}>
        {({ settings, tag, isWritable }) =>
          isWritable ? (
            <Editor id={id} initial={settings} onSave={(json) => save(json, tag)} />
          ) : (
            <Notice tone="bad">kubectl, Helm or a GitOps tool owns this harness. Change it there.</Notice>
          )
        }
      </Await>
    </Page>
  );
}

interface EditorProps {
  /** Absent for a new harness. */
  id?: string;
  initial: HarnessSettings;
  onSave: (settings: HarnessSettings) => Promise<Harness>;
}

function Editor({ id, initial, onSave }: EditorProps) {
  const { harnesses } = useTenant();
  const bases = useGet<{ bases: Base[] }>("/v1/bases");
  // Kept apart from `initial`, which is read again after someone else's edit.
  const [edits, setEdits] = useState<Partial<HarnessSettings>>({});
  const draft = { ...initial, ...edits };
  useLeaveWarning(Object.keys(edits).length > 0);
  const action = useAction();
  // If the answer was lost, the harness of this name is the form's own, and saving again opens it.
  const sentName = useRef<string>(undefined);
  const change = (changes: Partial<HarnessSettings>) => setEdits((old) => ({ ...old, ...changes }));

  return (
    <Await value={bases}>
      {({ bases }) => {
        const settings = { ...draft, base: draft.base || (bases[0]?.id ?? "") };
        const save = async () => {
          validate(settings, initial, harnesses.data?.filter(({ name }) => name !== sentName.current) ?? []);
          sentName.current = settings.name;
          const saved = await onSave(settings);
          await harnesses.reload();
          navigate(path`/harnesses/${saved.id}`);
        };
        const tools = bases.find((base) => base.id === settings.base)?.tools.map((tool) => tool.name) ?? [];
        return (
          <form class="stack" onSubmit={action.onSubmit(save)}>
            <Basics settings={settings} bases={bases} isNew={!id} onChange={change} />
            <Tools
              names={[...new Set([...tools, ...initial.disabledTools])].sort()}
              disabled={draft.disabledTools}
              onChange={(disabledTools) => change({ disabledTools })}
            />
            <McpServers servers={draft.mcpServers} onChange={(mcpServers) => change({ mcpServers })} />
            <Skills harnessId={id} bundles={draft.skills} onChange={(skills) => change({ skills })} />
            <Plugins bundles={draft.plugins} onChange={(plugins) => change({ plugins })} />
            <div class="form-end stack tight">
              <Failure error={action.error} fields={FIELDS} />
              <div class="row">
                <small>
                  For pools, approvals, egress and Pod settings, use <code>kubectl edit</code>.
                </small>
                <a class="button push" href={id ? path`#/harnesses/${id}` : "#/harnesses"}>
                  Cancel
                </a>
                <button class="primary" disabled={action.isBusy}>
                  {id ? "Save" : "Create harness"}
                </button>
              </div>
            </div>
          </form>
        );
      }}
    </Await>
  );
}
