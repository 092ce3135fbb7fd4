import { useState } from "preact/hooks";
import { path, request } from "../../api/http.ts";
import type { Memory, Privilege } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Confirm, FormDialog } from "../../ui/dialog.tsx";
import { Page } from "../../ui/page.tsx";
import { Await } from "../../ui/states.tsx";
import { Grants } from "./grants.tsx";
import { Memories, MEMORY_FIELDS, MemoryFields, NewMemory, readMemoryFields } from "./list.tsx";
import { Records } from "./records.tsx";

export function MemoryPage({ id, query }: { id: string; query: URLSearchParams }) {
  const { canRun } = useTenant();
  const url = path`/v1/memories/${id}`;
  const loaded = useGet<Memory>(url, 5000);
  const memory = loaded.data;
  const [open, setOpen] = useState<"edit" | "delete">();
  const close = () => setOpen(undefined);
  const may = (privilege: Privilege) => canRun && !!memory?.privileges.includes(privilege);
  const above = memory?.parent_id ? path`/memories/${memory.parent_id}` : "/memories";
  const save = (field: (name: string) => string) =>
    request(url, { method: "PUT", json: readMemoryFields(field) }).then(loaded.reload);
  const remove = () => request(url, { method: "DELETE" }).then(() => navigate(above));
  const actions = (
    <>
      <a class="button" href={`#${above}`}>
        Up
      </a>
      {may("create") && <NewMemory parent={id} />}
      {may("write") && <button onClick={() => setOpen("edit")}>Edit</button>}
      {may("delete") && <button onClick={() => setOpen("delete")}>Delete</button>}
    </>
  );
  return (
    <Page title={memory?.name ?? "Memory"} lead={memory?.description} actions={actions}>
      <Await value={loaded}>
        {({ children }) => (
          <>
            {children.count > 0 && <Memories parent={id} />}
            <Records id={id} text={query.get("search") ?? ""} canWrite={may("write")} canErase={may("delete")} />
            {may("delete") && <Grants id={id} />}
          </>
        )}
      </Await>
      {open === "edit" && (
        <FormDialog title="Edit memory" verb="Save" onSubmit={save} onClose={close} fields={MEMORY_FIELDS}>
          <MemoryFields memory={memory} />
        </FormDialog>
      )}
      {open === "delete" && (
        <Confirm title={`Delete ${memory?.name}?`} verb="Delete" onConfirm={remove} onClose={close}>
          Its records and every memory inside it go for good.
        </Confirm>
      )}
    </Page>
  );
}
