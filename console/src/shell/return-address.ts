import { useLayoutEffect } from "preact/hooks";
import type { Auth } from "../api/types.ts";
import { navigate, type Route } from "../hooks/route.ts";
import { useStored } from "../hooks/stored.ts";

/** Returns to the address that was opened. Single sign-on comes back without one, or to /sign-in with an error. */
export function useReturnAddress(route: Route, auth?: Auth): void {
  const [opened, setOpened] = useStored<string>("sessionStorage", "opened", "");
  useLayoutEffect(() => {
    if (!auth) return;
    const address = route.path === "/sign-in" ? "" : location.hash.slice(1);
    if (!auth.principal) {
      if (route.path !== "/sign-in") setOpened(address);
    } else if (opened) {
      setOpened("");
      if (!address) navigate(opened, { replace: true });
    }
  }, [route, auth]);
}
