import { useState } from "preact/hooks";
import { call, path, request } from "../../api/http.ts";
import type { Base, Harness, HarnessSettings } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useGet, useLoad } from "../../hooks/load.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Page } from "../../ui/page.tsx";
import { Await, Failure } from "../../ui/states.tsx";
import { Basics } from "./basics.tsx";
import { Plugins, Skills } from "./bundles.tsx";
import { McpServers } from "./mcp-servers.tsx";
import { Tools } from "./tools.tsx";

const BLANK: HarnessSettings = {
  name: "",
  base: "",
  defaultModel: "",
  systemPrompt: "",
  disabledTools: [],
  maxStep: null,
  timeoutSeconds: null,
  mcpServers: [],
  skills: [],
  plugins: [],
};

export function NewHarnessPage() {
  const create = (json: HarnessSettings) => call<Harness>("/v1/harnesses", { method: "POST", json });
  return (
    <Page title="New harness" isNarrow>
      <Editor initial={BLANK} back="#/harnesses" verb="Create harness" onSave={create} />
    </Page>
  );
}

export function EditHarnessPage({ id }: { id: string }) {
  const url = path`/v1/harnesses/${id}`;
  const read = useLoad(url, async (signal) => {
    const reply = await request(url, { signal });
    const harness = (await reply.json()) as Harness;
    if (!harness.uhpop_writable) throw new Error("kubectl, Helm or a GitOps tool owns this harness. Change it there.");
    const settings = Object.fromEntries(Object.entries(harness).filter(([name]) => name in BLANK));
    // A proxy that compresses the answer marks its tag as weak.
    return { settings: { ...BLANK, ...settings }, tag: reply.headers.get("ETag")?.replace(/^W\//, "") ?? "*" };
  });
  return (
    <Page title="Edit harness" isNarrow>
      <Await value={read}>
        {({ settings, tag }) => (
          <Editor
            initial={settings}
            back={path`#/harnesses/${id}`}
            verb="Save"
            onSave={(json) => call(url, { method: "PUT", json, headers: { "If-Match": tag } })}
          />
        )}
      </Await>
    </Page>
  );
}

interface EditorProps {
  initial: HarnessSettings;
  back: string;
  verb: string;
  onSave: (settings: HarnessSettings) => Promise<Harness>;
}

function Editor({ initial, back, verb, onSave }: EditorProps) {
  const { harnesses } = useTenant();
  const bases = useGet<{ bases: Base[] }>("/v1/bases");
  const [draft, setDraft] = useState(initial);
  const action = useAction();
  const change = (changes: Partial<HarnessSettings>) => setDraft((old) => ({ ...old, ...changes }));

  return (
    <Await value={bases}>
      {({ bases }) => {
        const settings = { ...draft, base: draft.base || (bases[0]?.id ?? "") };
        const save = async () => {
          const saved = await onSave(settings);
          await harnesses.reload();
          navigate(path`/harnesses/${saved.id}`);
        };
        const tools = bases.find((base) => base.id === settings.base)?.tools.map((tool) => tool.name) ?? [];
        return (
          <form class="stack" onSubmit={action.onSubmit(save)}>
            <Basics settings={settings} bases={bases} isNew={!initial.base} onChange={change} />
            <Tools
              names={[...new Set([...tools, ...initial.disabledTools])].sort()}
              disabled={draft.disabledTools}
              onChange={(disabledTools) => change({ disabledTools })}
            />
            <McpServers servers={draft.mcpServers} onChange={(mcpServers) => change({ mcpServers })} />
            <Skills bundles={draft.skills} onChange={(skills) => change({ skills })} />
            <Plugins bundles={draft.plugins} onChange={(plugins) => change({ plugins })} />
            <div class="form-end stack tight">
              <Failure error={action.error} />
              <div class="row">
                <small>
                  For pools, approvals, egress and Pod settings, use <code>kubectl edit</code>.
                </small>
                <a class="button push" href={back}>
                  Cancel
                </a>
                <button class="primary" disabled={action.isBusy}>
                  {verb}
                </button>
              </div>
            </div>
          </form>
        );
      }}
    </Await>
  );
}
