import { useEffect } from "preact/hooks";
import { navigate, type Route } from "../hooks/route.ts";
import { useTenant } from "../hooks/tenant.ts";
import { ComparisonPage } from "../pages/arena/comparison.tsx";
import { ArenaPage } from "../pages/arena/setup.tsx";
import { BasesPage } from "../pages/bases.tsx";
import { BatchPage } from "../pages/batches/detail.tsx";
import { BatchesPage } from "../pages/batches/list.tsx";
import { EnvironmentPage } from "../pages/environments/detail.tsx";
import { EnvironmentsPage } from "../pages/environments/list.tsx";
import { HarnessPage } from "../pages/harnesses/detail.tsx";
import { EditHarnessPage, NewHarnessPage } from "../pages/harnesses/editor.tsx";
import { HarnessesPage } from "../pages/harnesses/list.tsx";
import { KeysPage } from "../pages/keys.tsx";
import { MemoryPage } from "../pages/memories/detail.tsx";
import { MemoriesPage } from "../pages/memories/list.tsx";
import { NewTaskPage } from "../pages/new-task.tsx";
import { SessionPage } from "../pages/session/page.tsx";
import { SessionsPage } from "../pages/sessions.tsx";
import { TriggerPage } from "../pages/triggers/detail.tsx";
import { TriggersPage } from "../pages/triggers/list.tsx";
import { UsagePage } from "../pages/usage/page.tsx";
import { Page } from "../ui/page.tsx";
import { Empty } from "../ui/states.tsx";

export function Routes({ route: { path, query } }: { route: Route }) {
  const { canRun, isAdmin, isMember } = useTenant();
  const [, section, id = "", action] = path.split("/");
  switch (section) {
    case "":
      return canRun ? <NewTaskPage harness={query.get("harness")} /> : <Redirect to="/sessions" />;
    case "sign-in":
      return <Redirect to="/" />;
    case "sessions":
      return id ? <SessionPage id={id} /> : <SessionsPage query={query} />;
    case "arena":
      if (id) return <ComparisonPage id={id} runIds={query.get("runs")?.split(",")} />;
      return canRun && !isMember ? <ArenaPage /> : <Missing needs="runner" />;
    case "batches":
      if (isMember) return <Missing needs="viewer" />;
      return id ? <BatchPage name={id} query={query} /> : <BatchesPage />;
    case "triggers":
      if (isMember) return <Missing needs="viewer" />;
      return id ? <TriggerPage name={id} /> : <TriggersPage />;
    case "harnesses":
      if (action === "edit") return isAdmin ? <EditHarnessPage id={id} /> : <Missing needs="admin" />;
      return id ? <HarnessPage id={id} /> : <HarnessesPage />;
    case "new-harness":
      return isAdmin ? <NewHarnessPage /> : <Missing needs="admin" />;
    case "environments":
      if (isMember) return <Missing needs="viewer" />;
      return id ? <EnvironmentPage id={id} /> : <EnvironmentsPage />;
    case "memories":
      return id ? <MemoryPage id={id} query={query} /> : <MemoriesPage />;
    case "bases":
      return <BasesPage />;
    case "usage":
      return isMember ? <Missing needs="viewer" /> : <UsagePage query={query} />;
    case "keys":
      return isAdmin ? <KeysPage /> : <Missing needs="admin" />;
    default:
      return <Missing />;
  }
}

function Redirect({ to }: { to: string }) {
  useEffect(() => navigate(to, { replace: true }), [to]);
  return null;
}

function Missing({ needs }: { needs?: string }) {
  return (
    <Page title={needs ? "Not allowed" : "Not found"}>
      <Empty
        icon={needs ? "lock" : "help"}
        title={needs ? `This page needs the role ${needs}` : "There is no such page"}
      >
        <a class="button" href="#/sessions">
          Go to sessions
        </a>
      </Empty>
    </Page>
  );
}
