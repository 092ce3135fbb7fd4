import { useState } from "preact/hooks";
import { call, path, request } from "../../api/http.ts";
import type { MemoryRecall, MemoryRecord, MemoryRecordPage } from "../../api/types.ts";
import { LongText } from "../../content/code.tsx";
import { useAction } from "../../hooks/action.ts";
import { useGet, useLoad } from "../../hooks/load.ts";
import { usePages } from "../../hooks/pages.ts";
import { setQuery } from "../../hooks/route.ts";
import { useTenant } from "../../hooks/tenant.ts";
import { Ago, Badge } from "../../ui/badges.tsx";
import { Confirm, Dialog, FormDialog } from "../../ui/dialog.tsx";
import { Facts, Field, Table } from "../../ui/page.tsx";
import { Pager } from "../../ui/pager.tsx";
import { Await, Empty, Failure } from "../../ui/states.tsx";

const SUMMARY_LENGTH = 200;

interface Rights {
  canWrite: boolean;
  canErase: boolean;
}

const urlOf = (record: MemoryRecord) => path`/v1/memories/${record.memory_id}/records/${record.id}`;

function textOf({ content }: MemoryRecord): string {
  const parts = content as { role?: string; text?: unknown; file?: { name?: string } }[];
  const line = ({ role, text, file }: (typeof parts)[number]) =>
    [role && `${role}:`, file && `[${file.name}]`, text].filter((word) => typeof word === "string").join(" ");
  return parts.map(line).join("\n");
}

function summaryOf(record: MemoryRecord): string {
  const text = record.title || textOf(record);
  return text.length > SUMMARY_LENGTH ? `${text.slice(0, SUMMARY_LENGTH)}…` : text;
}

export function Records({ id, text, ...rights }: { id: string; text: string } & Rights) {
  const url = path`/v1/memories/${id}`;
  const pages = usePages("records");
  const [opened, setOpened] = useState<MemoryRecord>();
  const [isWriting, setWriting] = useState(false);
  const search = async (signal: AbortSignal): Promise<MemoryRecordPage> => {
    const found = await call<MemoryRecall>(`${url}/recall`, { method: "POST", json: { text, limit: 50 }, signal });
    return { data: found.results.map((result) => result.record), next: null };
  };
  const pageUrl = `${url}/records?include=all${pages.cursor && path`&cursor=${pages.cursor}`}`;
  const listing = useLoad(`${pageUrl} ${text}`, (signal) =>
    text ? search(signal) : call<MemoryRecordPage>(pageUrl, { signal }),
  );
  const onSearch = (event: Event) => {
    event.preventDefault();
    pages.reset();
    setQuery({ search: (new FormData(event.currentTarget as HTMLFormElement).get("text") as string).trim() });
  };
  const remember = (json: unknown) => request(`${url}/records`, { method: "POST", json }).then(listing.reload);
  return (
    <section class="stack">
      <h2>Records</h2>
      <form class="row" role="search" onSubmit={onSearch}>
        <input
          class="grow"
          type="search"
          name="text"
          defaultValue={text}
          aria-label="Search"
          placeholder="Search it and all inside it"
        />
        <button>Search</button>
        {rights.canWrite && (
          <button type="button" onClick={() => setWriting(true)}>
            New record
          </button>
        )}
      </form>
      <Await value={listing}>
        {({ data, next }) =>
          data.length === 0 ? (
            <Empty icon="file" title={text ? "Nothing matches" : "No records yet"} />
          ) : (
            <>
              <Table columns={["Record", "Type", "Writer", "Written", ""]}>
                {data.map((record) => (
                  <Row key={record.id} record={record} onOpen={() => setOpened(record)} />
                ))}
              </Table>
              <Pager pages={pages} next={next} />
            </>
          )
        }
      </Await>
      {isWriting && <Editor onSave={remember} onClose={() => setWriting(false)} />}
      {opened && (
        <History record={opened} {...rights} onChanged={listing.reload} onClose={() => setOpened(undefined)} />
      )}
    </section>
  );
}

function Writer({ record: { written_by: writer } }: { record: MemoryRecord }) {
  const { harnessName } = useTenant();
  return <>{writer.type === "agent" ? harnessName(writer.id) : writer.id}</>;
}

function Row({ record, onOpen }: { record: MemoryRecord; onOpen: () => void }) {
  return (
    <tr>
      <td class="main verbatim">{summaryOf(record)}</td>
      <td>
        {record.type} {record.attributes.standing === true && <Badge tone="good">Standing</Badge>}
        {record.status === "forgotten" && <Badge tone="plain">Forgotten</Badge>}
      </td>
      <td class="muted aside">
        <Writer record={record} />
      </td>
      <td class="muted">
        <Ago seconds={Date.parse(record.time.written_at) / 1000} />
      </td>
      <td class="number">
        <button onClick={onOpen}>Open</button>
      </td>
    </tr>
  );
}

interface HistoryProps extends Rights {
  record: MemoryRecord;
  onChanged: () => Promise<void>;
  onClose: () => void;
}

function History({ record, canWrite, canErase, onChanged, onClose }: HistoryProps) {
  const pages = usePages();
  const history = useGet<MemoryRecordPage>(`${urlOf(record)}/history${pages.cursor && path`?cursor=${pages.cursor}`}`);
  const action = useAction();
  const [asked, setAsked] = useState<"revise" | "erase">();
  const isChangeable = canWrite && record.status === "active";
  const revise = (json: unknown) => request(urlOf(record), { method: "PATCH", json }).then(onChanged);
  const forget = () => request(urlOf(record), { method: "DELETE" }).then(onChanged).then(onClose);
  const json = { record_ids: [record.id] };
  const erase = () => request(path`/v1/memories/${record.memory_id}/erase`, { method: "POST", json }).then(onChanged);
  if (asked === "revise") return <Editor record={record} onSave={revise} onClose={onClose} />;
  if (asked === "erase") {
    return (
      <Confirm title="Erase the record?" verb="Erase" onConfirm={erase} onClose={onClose}>
        Every version of it goes for good, and so do the records that were derived from it.
      </Confirm>
    );
  }
  return (
    <Dialog title="Record" isWide onClose={onClose}>
      <Await value={history}>
        {({ data, next }) => (
          <>
            {data.map((version) => (
              <Version key={version.version} record={version} />
            ))}
            <Pager pages={pages} next={next} />
          </>
        )}
      </Await>
      <Failure error={action.error} />
      <div class="row end">
        {canErase && <button onClick={() => setAsked("erase")}>Erase</button>}
        {isChangeable && <button onClick={() => action.run(forget)}>Forget</button>}
        {isChangeable && record.type !== "episode" && <button onClick={() => setAsked("revise")}>Revise</button>}
      </div>
    </Dialog>
  );
}

function Version({ record }: { record: MemoryRecord }) {
  const { valid_from: from, valid_to: to, written_at: written } = record.time;
  const references = record.references.map(({ rel, record_id }) => `${rel ?? "unavailable"}: ${record_id}`);
  return (
    <Facts
      facts={{
        Version: `${record.version}, ${record.status}`,
        Title: record.title,
        Content: record.content.length > 0 && <LongText text={textOf(record)} />,
        Attributes: Object.keys(record.attributes).length > 0 && <LongText text={JSON.stringify(record.attributes)} />,
        References: references.join("\n"),
        "True in the world": (from ?? to) && `From ${from ?? "the start"} until ${to ?? "now"}`,
        Writer: <Writer record={record} />,
        Written: new Date(written).toLocaleString(),
        Reason: record.uhpop_reason,
      }}
    />
  );
}

interface EditorProps {
  /** Absent for a new one. */
  record?: MemoryRecord;
  onSave: (json: unknown) => Promise<unknown>;
  onClose: () => void;
}

function Editor({ record, onSave, onClose }: EditorProps) {
  // A text box would drop files, speakers and further parts.
  const isPlain = !record || (record.content.length <= 1 && record.content.every((part) => !part.role && !part.file));
  const save = (field: (name: string) => string) => {
    const standing = field("standing") ? true : record && null;
    return onSave({ title: field("title"), content: isPlain ? field("content") : undefined, attributes: { standing } });
  };
  return (
    <FormDialog
      title={record ? "Revise record" : "New record"}
      verb="Save"
      onSubmit={save}
      onClose={onClose}
      fields={{ title: "The title" }}
    >
      <Field label="Title">
        <input name="title" autocomplete="off" defaultValue={record?.title} />
      </Field>
      {isPlain && (
        <Field label="Content">
          <textarea name="content" defaultValue={record && textOf(record)} />
        </Field>
      )}
      <label class="check">
        <input name="standing" type="checkbox" defaultChecked={record?.attributes.standing === true} /> Give it to
        agents at the start of every session
      </label>
    </FormDialog>
  );
}
