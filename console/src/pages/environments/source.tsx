import { useRef, useState } from "preact/hooks";
import { call, path, request } from "../../api/http.ts";
import type { EnvironmentFiles, EnvironmentImport } from "../../api/types.ts";
import { useAction } from "../../hooks/action.ts";
import { useDroppedFiles } from "../../hooks/drop.ts";
import { useGet } from "../../hooks/load.ts";
import { plural, size } from "../../lib/format.ts";
import { save } from "../../lib/save.ts";
import { IconButton } from "../../ui/buttons.tsx";
import { Confirm, FormDialog } from "../../ui/dialog.tsx";
import { Field, Table } from "../../ui/page.tsx";
import { Await, Empty, Failure, Notice } from "../../ui/states.tsx";

const MAX_ROWS = 200;

export function Source({ id, canWrite }: { id: string; canWrite: boolean }) {
  const url = path`/v1/environments/${id}`;
  const listing = useGet<EnvironmentFiles>(`${url}/files`);
  const action = useAction();
  const [filter, setFilter] = useState("");
  const [doomed, setDoomed] = useState<string>();
  const fileUrl = (name: string) => url + path`/files/${name}`;
  const download = async (name: string) =>
    save(name.split("/").at(-1)!, "application/octet-stream", await (await request(fileUrl(name))).blob());
  return (
    <section class="stack">
      <h2>Source</h2>
      {canWrite && <Adding url={url} onAdded={listing.reload} />}
      <Failure error={action.error} />
      <Await value={listing}>
        {({ entries, count }) => {
          if (count === 0) return <Empty icon="file" title="No files yet" />;
          const files = entries.filter(
            (entry) => !entry.dir && entry.path.toLowerCase().includes(filter.toLowerCase()),
          );
          return (
            <>
              <input
                type="search"
                aria-label="Filter the files"
                placeholder={`Filter ${plural(count, "file")}`}
                value={filter}
                onInput={(event) => setFilter(event.currentTarget.value)}
              />
              {files.length === 0 ? (
                <Empty icon="file" title="No file matches" />
              ) : (
                <Table columns={["Path", "#Size", ""]}>
                  {files.slice(0, MAX_ROWS).map((file) => (
                    <tr key={file.path}>
                      <td class="main mono verbatim">{file.path}</td>
                      <td class="number">{size(file.bytes)}</td>
                      <td class="number">
                        <IconButton
                          icon="download"
                          label="Download"
                          onClick={() => action.run(() => download(file.path))}
                        />
                        {canWrite && (
                          <IconButton icon="trash" label="Delete file" onClick={() => setDoomed(file.path)} />
                        )}
                      </td>
                    </tr>
                  ))}
                </Table>
              )}
              {files.length > MAX_ROWS && <small>Filter to see the other {files.length - MAX_ROWS}.</small>}
            </>
          );
        }}
      </Await>
      {doomed && (
        <Confirm
          title={`Delete ${doomed}?`}
          verb="Delete"
          onConfirm={() => request(fileUrl(doomed), { method: "DELETE" }).then(listing.reload)}
          onClose={() => setDoomed(undefined)}
        >
          The versions that have been built keep it.
        </Confirm>
      )}
    </section>
  );
}

function Adding({ url, onAdded }: { url: string; onAdded: () => Promise<void> }) {
  const action = useAction();
  const [isCloning, setCloning] = useState(false);
  const [imported, setImported] = useState<EnvironmentImport>();
  const addFiles = async (files: File[]) => {
    try {
      for (const body of files)
        await request(url + path`/files/${body.name}`, { method: "PUT", body: await readable(body) });
    } finally {
      await onAdded();
    }
  };
  const row = useRef<HTMLDivElement>(null);
  const isDropTarget = useDroppedFiles(row, (_, dropped) => action.run(() => addFiles([...(dropped ?? [])])));
  const importFrom = async (origin: { body?: Blob; json?: unknown }) => {
    setImported(await call<EnvironmentImport>(`${url}/import`, { method: "POST", ...origin }));
    await onAdded();
  };
  const clone = (field: (name: string) => string) =>
    importFrom({ json: { git: { url: field("url"), ref: field("ref") || undefined } } });
  const hint = isDropTarget ? "Drop the files to add them." : "Sessions get changes with the next build.";
  return (
    <>
      <div ref={row} class="row">
        <Chooser label="Add files" isMultiple onChosen={(files) => action.run(() => addFiles(files))} />
        <Chooser label="Import an archive" onChosen={([body]) => action.run(() => importFrom({ body }))} />
        <button onClick={() => setCloning(true)}>Import a repository</button>
        <small role="status">{action.isBusy ? "Working…" : hint}</small>
      </div>
      <Failure error={action.error} />
      {imported && (
        <Notice tone="good">
          The import wrote {plural(imported.written, "file")} and left out {imported.skipped}.
        </Notice>
      )}
      {isCloning && (
        <FormDialog title="Import a repository" verb="Import" onSubmit={clone} onClose={() => setCloning(false)}>
          <Field label="URL">
            <input name="url" type="url" required />
          </Field>
          <Field label="Branch or tag">
            <input name="ref" placeholder="The default branch" />
          </Field>
        </FormDialog>
      )}
    </>
  );
}

/** A dropped folder arrives as a file, whose upload would fail as if the server were away. */
async function readable(file: File): Promise<File> {
  const reader = file.stream().getReader();
  await reader.read().catch(() => {
    throw new Error(`${file.name} cannot be read. If it is a folder, import an archive of it.`);
  });
  await reader.cancel();
  return file;
}

function Chooser(props: { label: string; isMultiple?: boolean; onChosen: (files: File[]) => void }) {
  const input = useRef<HTMLInputElement>(null);
  const onChange = () => {
    const files = [...(input.current!.files ?? [])];
    input.current!.value = "";
    if (files.length > 0) props.onChosen(files);
  };
  return (
    <>
      <input ref={input} type="file" hidden multiple={props.isMultiple} onChange={onChange} />
      <button onClick={() => input.current?.click()}>{props.label}</button>
    </>
  );
}
