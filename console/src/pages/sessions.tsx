import { useEffect, useState } from "preact/hooks";
import { path } from "../api/http.ts";
import { listSessions } from "../api/sessions.ts";
import type { Session } from "../api/types.ts";
import { useListRoute } from "../hooks/list-route.ts";
import { useLoad } from "../hooks/load.ts";
import { navigate, setQuery } from "../hooks/route.ts";
import { useTenant } from "../hooks/tenant.ts";
import { OriginTag, SESSION_STATES, StateBadge, titleOf } from "../tasks/session-marks.tsx";
import { Ago } from "../ui/badges.tsx";
import { Icon } from "../ui/icon.tsx";
import { Page, Table } from "../ui/page.tsx";
import { Await, Empty } from "../ui/states.tsx";

const TYPING_MS = 200;
/** Every page that is shown is loaded again with each refresh. */
const MAX_PAGES = 100;

const setFilter = (filter: Record<string, string>) => setQuery({ ...filter, pages: "" });

export function SessionsPage({ query }: { query: URLSearchParams }) {
  const { harnesses, canRun } = useTenant();
  const [search = "", harness = "", status = ""] = ["search", "harness", "status"].map((name) => query.get(name) ?? "");
  const [settled, setSettled] = useState(search);
  useEffect(() => {
    const timer = setTimeout(() => setSettled(search), TYPING_MS);
    return () => clearTimeout(timer);
  }, [search]);

  const [, setListRoute] = useListRoute();
  useEffect(() => setListRoute(query.size > 0 ? `/sessions?${query}` : "/sessions"), [query.toString()]);

  const asked = Object.entries({ uhpop_search: settled.trim(), harness, uhpop_state: status });
  const filters = new URLSearchParams(asked.filter(([, value]) => value)).toString();
  // In the address, so that Back returns to as many as were shown.
  const pages = Math.min(Math.max(Number(query.get("pages")) || 1, 1), MAX_PAGES);
  const listed = useLoad(`${pages} ${filters}`, (signal) => listSessions(filters, pages, signal), 4000 * pages);

  const newTask = canRun && (
    <a class="button primary" href="#/">
      <Icon name="plus" /> New task
    </a>
  );
  // The server searches only so many sessions for each page.
  const none = filters ? (
    <Empty icon="sessions" title="No session matches">
      {listed.latest?.next_cursor && <p>Only the latest sessions have been searched so far.</p>}
      <button onClick={() => navigate("/sessions", { replace: true })}>Clear the filters</button>
    </Empty>
  ) : (
    <Empty icon="sessions" title="No sessions yet">
      <p>Tasks from the console, the API and kubectl all appear here.</p>
    </Empty>
  );
  return (
    <Page title="Sessions" lead="Each is one conversation with a harness, and its workspace." actions={newTask}>
      <div class="row" role="search">
        <input
          type="search"
          class="grow session-search"
          aria-label="Search sessions"
          placeholder="Search requests, titles and ids"
          value={search}
          onInput={(event) => setFilter({ search: event.currentTarget.value })}
        />
        <select
          aria-label="Harness"
          value={harness}
          onChange={(event) => setFilter({ harness: event.currentTarget.value })}
        >
          <option value="">Any harness</option>
          {harnesses.data?.map(({ id, name }) => (
            <option key={id} value={id}>
              {name}
            </option>
          ))}
        </select>
        <select
          aria-label="Status"
          value={status}
          onChange={(event) => setFilter({ status: event.currentTarget.value })}
        >
          <option value="">Any status</option>
          {Object.entries(SESSION_STATES).map(([value, { label }]) => (
            <option key={value} value={value}>
              {label}
            </option>
          ))}
        </select>
      </div>
      <Await value={{ ...listed, data: listed.latest }}>
        {({ sessions, next_cursor }) => (
          <>
            {sessions.length > 0 ? <SessionTable sessions={sessions} /> : none}
            {next_cursor && pages < MAX_PAGES && (
              <button class="alone" disabled={!listed.data} onClick={() => setQuery({ pages: `${pages + 1}` })}>
                Show older sessions
              </button>
            )}
          </>
        )}
      </Await>
    </Page>
  );
}

function SessionTable({ sessions }: { sessions: Session[] }) {
  const { harnessName } = useTenant();
  return (
    <Table columns={["Session", "Status", "Harness", "#Updated"]}>
      {sessions.map((session) => (
        <tr key={session.id} class="linked">
          <td class="main">
            <a class="clip" href={path`#/sessions/${session.id}`}>
              <OriginTag session={session} /> {titleOf(session)}
            </a>
          </td>
          <td>
            <StateBadge session={session} />
          </td>
          <td class="muted">{harnessName(session.harness_id)}</td>
          <td class="muted number">
            <Ago seconds={session.updated_at} />
          </td>
        </tr>
      ))}
    </Table>
  );
}
