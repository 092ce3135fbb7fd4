import type { ComponentChildren } from "preact";
import { useState } from "preact/hooks";
import { request } from "../api/http.ts";
import { useAction } from "../hooks/action.ts";
import { useTitle } from "../hooks/title.ts";
import { Field } from "../ui/page.tsx";
import { Failure, Notice } from "../ui/states.tsx";

const PROBLEMS = new Map([
  ["denied", "Your identity provider did not sign you in."],
  ["expired", "The sign-in took too long. Try again."],
  ["no_role", "Your account has no role in any tenant. Ask your platform team for one."],
  ["unavailable", "Your identity provider cannot be reached."],
]);

interface SignInProps {
  methods: string[];
  problem: string | null;
  onAuth: () => Promise<void>;
  corner: ComponentChildren;
}

export function SignInPage({ methods, problem, onAuth, corner }: SignInProps) {
  useTitle("Sign in");
  const [key, setKey] = useState("");
  const action = useAction();
  const hasOidc = methods.includes("oidc");
  const signIn = action.onSubmit(async () => {
    // `fetch` would fail on such a header as if the server were away.
    if (/[^ -~]/.test(key.trim())) throw new Error("A key has only ASCII characters. Copy it again.");
    await request("/v1/auth/session", { method: "POST", headers: { Authorization: `Bearer ${key.trim()}` } });
    await onAuth();
  });
  return (
    <main class="centre">
      <div class="corner">{corner}</div>
      <form class="card padded stack sign-in" onSubmit={signIn}>
        <img src="icon.svg" alt="" />
        <h1>Sign in to UHP Console</h1>
        {problem && !action.error && <Notice tone="bad">{PROBLEMS.get(problem) ?? "The sign-in failed."}</Notice>}
        {hasOidc && (
          <>
            <a class="button primary" href="/v1/auth/oidc">
              Continue with single sign-on
            </a>
            <small class="divider">or</small>
          </>
        )}
        <Field label="API key" hint="It is exchanged for a cookie, and never stored here.">
          <input
            type="password"
            autocomplete="off"
            autofocus
            required
            value={key}
            onInput={(event) => setKey(event.currentTarget.value)}
          />
        </Field>
        <Failure error={action.error} />
        <button class={hasOidc ? "" : "primary"} disabled={action.isBusy}>
          Sign in
        </button>
      </form>
      <small>
        No key yet? With access to the cluster, run <code>uhpctl keys create NAME</code>.
      </small>
    </main>
  );
}
