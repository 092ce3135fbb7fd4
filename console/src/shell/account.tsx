import type { ComponentChildren } from "preact";
import { request, type Options } from "../api/http.ts";
import { useAction } from "../hooks/action.ts";
import { navigate } from "../hooks/route.ts";
import { forgetDrafts } from "../hooks/stored.ts";
import { useTenant } from "../hooks/tenant.ts";
import { IconButton } from "../ui/buttons.tsx";
import { Failure } from "../ui/states.tsx";

export function Account({ onAuth, children }: { onAuth: () => Promise<void>; children: ComponentChildren }) {
  const { name, role, tenant, tenants } = useTenant().principal;
  const action = useAction();
  const change = (options: Options) =>
    action.run(async () => {
      await request("/v1/auth/session", options);
      forgetDrafts();
      navigate("/");
      await onAuth();
    });
  return (
    <footer>
      <Failure error={action.error} />
      {tenants.length > 1 ? (
        <select
          aria-label="Tenant"
          value={tenant}
          onChange={(event) => change({ method: "POST", headers: { "Uhpop-Tenant": event.currentTarget.value } })}
        >
          {tenants.map((each) => (
            <option key={each}>{each}</option>
          ))}
        </select>
      ) : (
        <b class="clip">{tenant}</b>
      )}
      <small class="clip" title={name}>
        {role} · {name}
      </small>
      <div class="row">
        {children}
        <span class="push" />
        <IconButton icon="signOut" label="Sign out" onClick={() => change({ method: "DELETE" })} />
      </div>
    </footer>
  );
}
