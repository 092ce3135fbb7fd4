import { useEffect } from "preact/hooks";
import { SIGNED_OUT } from "../api/http.ts";
import type { Auth } from "../api/types.ts";
import { useGet } from "../hooks/load.ts";
import { useRoute, type Route } from "../hooks/route.ts";
import { keepOnlyDraftsOf } from "../hooks/stored.ts";
import { SharedPage } from "../pages/shared.tsx";
import { SignInPage } from "../pages/sign-in.tsx";
import { Failure } from "../ui/states.tsx";
import { Frame } from "./frame.tsx";
import { useReturnAddress } from "./return-address.ts";
import { ThemeButton } from "./theme.tsx";

/** All windows share the cookie, so each tells the others when it finds another user or tenant in it. */
const windows = new BroadcastChannel("auth");

export function App() {
  const route = useRoute();
  const shareId = /^\/shared\/([\w-]+)$/.exec(route.path)?.[1];
  return shareId ? <SharedPage key={shareId} id={shareId} corner={<ThemeButton />} /> : <Gate route={route} />;
}

function Gate({ route }: { route: Route }) {
  const auth = useGet<Auth>("/v1/auth");
  const principal = auth.data?.principal;
  const user = principal ? `${principal.tenant}/${principal.name}` : "";
  useReturnAddress(route, auth.data);
  useEffect(() => {
    const check = () => void auth.reload();
    const events = [SIGNED_OUT, "focus"];
    events.forEach((event) => addEventListener(event, check));
    windows.addEventListener("message", check);
    return () => {
      events.forEach((event) => removeEventListener(event, check));
      windows.removeEventListener("message", check);
    };
  }, []);
  useEffect(() => void (auth.data && windows.postMessage("changed")), [auth.data && user]);

  if (!auth.data) {
    return (
      <main class="centre">
        <Failure error={auth.error} retry={auth.reload} />
      </main>
    );
  }
  const { methods } = auth.data;
  if (!principal) {
    return (
      <SignInPage methods={methods} problem={route.query.get("error")} onAuth={auth.reload} corner={<ThemeButton />} />
    );
  }
  // Not an effect, since the pages read their drafts as they first render.
  keepOnlyDraftsOf(user);
  return <Frame key={user} principal={principal} route={route} onAuth={auth.reload} />;
}
