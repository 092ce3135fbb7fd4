import { useState } from "preact/hooks";
import { call, path } from "../../api/http.ts";
import type { Memory, MemoryPage } from "../../api/types.ts";
import { useGet } from "../../hooks/load.ts";
import { usePages } from "../../hooks/pages.ts";
import { navigate } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { NOT_BLANK } from "../../lib/fields.ts";
import { count } from "../../lib/format.ts";
import { FormDialog } from "../../ui/dialog.tsx";
import { Icon } from "../../ui/icon.tsx";
import { Field, Page, Table } from "../../ui/page.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Await, Empty } from "../../ui/states.tsx";

export const MEMORY_FIELDS = { name: "The name", description: "The description" };

export function MemoriesPage() {
  const { canRun } = useTenant();
  return (
    <Page
      title="Memories"
      lead="What people and agents keep beyond a session. You see those that you made or were granted."
      actions={canRun && <NewMemory />}
    >
      <Memories />
    </Page>
  );
}

/** Without a parent, those whose parent the caller cannot see. */
export function Memories({ parent }: { parent?: string }) {
  const pages = usePages("memories");
  const query = new URLSearchParams({ limit: "50", cursor: pages.cursor, ...(parent && { parent }) });
  const listing = useGet<MemoryPage>(`/v1/memories?${query}`, 5000);
  return (
    <Await value={listing}>
      {({ data, next }) =>
        data.length === 0 ? (
          <Empty icon="thought" title="No memories yet" />
        ) : (
          <>
            <Table columns={[parent ? "Memories inside" : "Name", "#Records", "#Memories", "You may"]}>
              {data.map((each) => (
                <tr key={each.id} class="linked">
                  <td class="main">
                    <a class="clip" href={path`#/memories/${each.id}`}>
                      {each.name}
                    </a>
                    <small class="clip">{each.description}</small>
                  </td>
                  <td class="number">{count(each.records.count)}</td>
                  <td class="number">{count(each.children.count)}</td>
                  <td class="muted">{each.privileges.join(", ")}</td>
                </tr>
              ))}
            </Table>
            <Pager pages={pages} next={next} />
          </>
        )
      }
    </Await>
  );
}

export function NewMemory({ parent }: { parent?: string }) {
  const [isOpen, setOpen] = useState(false);
  const create = async (field: (name: string) => string) => {
    const json = { ...readMemoryFields(field), parent_id: parent };
    navigate(path`/memories/${(await call<Memory>("/v1/memories", { method: "POST", json })).id}`);
  };
  const title = parent ? "New memory inside" : "New memory";
  return (
    <>
      <button class={parent ? "" : "primary"} onClick={() => setOpen(true)}>
        <Icon name="plus" /> {title}
      </button>
      {isOpen && (
        <FormDialog
          title={title}
          verb="Create memory"
          onSubmit={create}
          onClose={() => setOpen(false)}
          fields={MEMORY_FIELDS}
        >
          <MemoryFields />
        </FormDialog>
      )}
    </>
  );
}

export function readMemoryFields(field: (name: string) => string) {
  return { name: field("name"), description: field("description"), restricted: field("restricted") !== "" };
}

export function MemoryFields({ memory }: { memory?: Memory }) {
  return (
    <>
      <Field label="Name">
        <input name="name" {...NOT_BLANK} autocomplete="off" defaultValue={memory?.name} />
      </Field>
      <Field label="Description" hint="An agent reads this to decide whether to look inside.">
        <textarea name="description" defaultValue={memory?.description} />
      </Field>
      <label class="check">
        <input name="restricted" type="checkbox" defaultChecked={memory?.restricted} /> Grants on the memories above it
        stop here
      </label>
    </>
  );
}
