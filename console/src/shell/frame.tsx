import { useErrorBoundary, useLayoutEffect, useRef, useState } from "preact/hooks";
import { call, isRefusal } from "../api/http.ts";
import type { Harness, Principal } from "../api/types.ts";
import { useLoad } from "../hooks/load.ts";
import type { Route } from "../hooks/route.ts";
import { TenantContext } from "../hooks/tenant.ts";
import { IconButton } from "../ui/buttons.tsx";
import { Page } from "../ui/page.tsx";
import { Failure } from "../ui/states.tsx";
import { Account } from "./account.tsx";
import { Routes } from "./routes.tsx";
import { useScrollMemory } from "./scroll.ts";
import { Shortcuts } from "./shortcuts.tsx";
import { Navigation, RecentSessions } from "./sidebar.tsx";
import { ThemeButton } from "./theme.tsx";

async function listHarnesses(signal: AbortSignal): Promise<Harness[]> {
  const { harnesses } = await call<{ harnesses: Harness[] }>("/v1/harnesses", { signal });
  return harnesses.sort((a, b) => a.name.localeCompare(b.name));
}

export function Frame(props: { principal: Principal; route: Route; onAuth: () => Promise<void> }) {
  const { principal, route, onAuth } = props;
  const harnesses = useLoad("harnesses", listHarnesses, route.path.startsWith("/harnesses") ? 2000 : 15_000);
  const [isMenuOpen, setMenuOpen] = useState(false);
  const main = useRef<HTMLElement>(null);
  useScrollMemory(main);

  useLayoutEffect(() => {
    setMenuOpen(false);
    if (!main.current?.contains(document.activeElement)) main.current?.focus();
  }, [route.path]);

  return (
    <TenantContext.Provider value={{ principal, harnesses }}>
      <div class={isMenuOpen ? "frame menu-open" : "frame"}>
        <button class="skip" onClick={() => main.current?.focus()}>
          Skip to content
        </button>
        <aside class="sidebar" onClick={(event) => (event.target as Element).closest("a") && setMenuOpen(false)}>
          <header>
            <a class="brand" href="#/">
              <img src="icon.svg" alt="" /> UHP Console
            </a>
            <IconButton icon={isMenuOpen ? "close" : "menu"} label="Menu" onClick={() => setMenuOpen(!isMenuOpen)} />
          </header>
          <Navigation path={route.path} />
          <RecentSessions path={route.path} />
          <Account onAuth={onAuth}>
            <Shortcuts />
            <ThemeButton />
          </Account>
        </aside>
        <main ref={main} tabIndex={-1}>
          {harnesses.data && harnesses.error && !isRefusal(harnesses.error) && (
            <p class="outage" role="status">
              The server is not answering. What you see may be out of date.
            </p>
          )}
          <Guarded key={route.path} route={route} />
        </main>
      </div>
    </TenantContext.Provider>
  );
}

/** A page that breaks leaves the navigation working. */
function Guarded({ route }: { route: Route }) {
  const [error, reset] = useErrorBoundary((error) => console.error(error)) as [Error | undefined, () => void];
  if (!error) return <Routes route={route} />;
  return (
    <Page title="This page could not be shown">
      <Failure error={error} retry={reset} />
    </Page>
  );
}
