// Skills and plugins, which are both folders.
import { useRef } from "preact/hooks";
import { call, path } from "../../api/http.ts";
import type { Bundle } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { plural } from "../../lib/format.ts";
import { renamed, SKILL_FILE, textOf } from "../../lib/skill.ts";
import { Field } from "../../ui/page.tsx";
import { Failure } from "../../ui/states.tsx";
import { Entries } from "./entries.tsx";

const BLANK_SKILL: Bundle = {
  name: "",
  enabled: true,
  files: [{ path: SKILL_FILE, content: "---\nname: \ndescription: \n---\n" }],
};

interface BundlesProps {
  bundles: Bundle[];
  onChange: (bundles: Bundle[]) => void;
}

export function Skills({ bundles, onChange, harnessId }: BundlesProps & { harnessId?: string }) {
  const adders = (
    <>
      <button type="button" onClick={() => onChange([...bundles, BLANK_SKILL])}>
        Write a skill
      </button>
      <FolderButton onRead={(bundle) => onChange([...bundles, bundle])} />
    </>
  );
  return (
    <Entries
      title="Skills"
      hint="Instructions that the agent reads when they apply."
      entries={bundles}
      onChange={onChange}
      adders={adders}
    >
      {(skill, change) => {
        const { name, blob, files = [] } = skill;
        const text = textOf(skill);
        const withText = (content: string) =>
          files.map((file) => (file.path === SKILL_FILE ? { path: SKILL_FILE, content } : file));
        const rename = (to: string) => change({ name: to, ...(text && { files: withText(renamed(text, name, to)) }) });
        return (
          <>
            <Field label="Skill name">
              <input required value={name} onInput={(event) => rename(event.currentTarget.value)} />
            </Field>
            {blob && harnessId ? (
              <OpenButton
                url={path`/v1/harnesses/${harnessId}/skills/${name}/files`}
                onRead={(files) => change({ files, blob: undefined })}
              />
            ) : text === undefined ? (
              <small>Its files are kept as they are. To change them, remove it and add its folder again.</small>
            ) : (
              <Field label={SKILL_FILE} hint={files.length > 1 ? `And ${plural(files.length - 1, "other file")}.` : ""}>
                <textarea
                  class="mono"
                  value={text}
                  onInput={(event) => change({ files: withText(event.currentTarget.value) })}
                />
              </Field>
            )}
          </>
        );
      }}
    </Entries>
  );
}

export function Plugins({ bundles, onChange }: BundlesProps) {
  // The server names a plugin after its manifest, whatever its folder is called.
  const adder = <FolderButton onRead={(bundle) => onChange([...bundles, { ...bundle, name: "" }])} />;
  return (
    <Entries title="Plugins" hint="Folders with a plugin.json." entries={bundles} onChange={onChange} adders={adder}>
      {({ name, files = [] }) => <b>{name || `A new plugin of ${plural(files.length, "file")}`}</b>}
    </Entries>
  );
}

/** A large skill is stored apart from its harness, and its files are fetched only to be edited. */
function OpenButton({ url, onRead }: { url: string; onRead: (files: Bundle["files"]) => void }) {
  const action = useAction();
  const open = () => action.run(async () => onRead((await call<Pick<Bundle, "files">>(url)).files));
  return (
    <div>
      <button type="button" disabled={action.isBusy} onClick={open}>
        Edit its text
      </button>
      <Failure error={action.error} />
    </div>
  );
}

function FolderButton({ onRead }: { onRead: (bundle: Bundle) => void }) {
  const chooser = useRef<HTMLInputElement>(null);
  const action = useAction();
  const read = (input: HTMLInputElement) => {
    const chosen = [...(input.files ?? [])].filter((file) => !file.webkitRelativePath.includes("/.git/"));
    const name = chosen[0]?.webkitRelativePath.split("/")[0];
    if (name) action.run(async () => onRead({ name, enabled: true, files: await Promise.all(chosen.map(encode)) }));
    input.value = "";
  };
  return (
    <>
      <input
        ref={chooser}
        type="file"
        hidden
        {...{ webkitdirectory: true }}
        onChange={(event) => read(event.currentTarget)}
      />
      <button type="button" disabled={action.isBusy} onClick={() => chooser.current?.click()}>
        Add a folder
      </button>
      <Failure error={action.error} />
    </>
  );
}

async function encode(file: File) {
  const path = file.webkitRelativePath.replace(/^[^/]*\//, "");
  const bytes = new Uint8Array(await file.arrayBuffer());
  const content = new TextDecoder("utf-8", { ignoreBOM: true }).decode(bytes);
  if (!content.includes("\ufffd") && !content.includes("\0")) return { path, content };
  return { path, content_b64: btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join("")) };
}
