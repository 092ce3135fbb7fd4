import { ApiError, call, path, request } from "../../api/http.ts";
import { useAction } from "../../hooks/action.ts";
import { useLoad } from "../../hooks/load.ts";
import { CopyField } from "../../ui/buttons.tsx";
import { Dialog } from "../../ui/dialog.tsx";
import { Await, Failure } from "../../ui/states.tsx";

export function ShareDialog({ sessionId, onClose }: { sessionId: string; onClose: () => void }) {
  const url = path`/v1/sessions/${sessionId}/share`;
  const share = useLoad(url, (signal) =>
    call<{ id: string }>(url, { signal }).catch((error: unknown) => {
      if (error instanceof ApiError && error.code === "uhpop_share_not_found") return null;
      throw error;
    }),
  );
  const action = useAction();
  const change = (method: string) => () => action.run(() => request(url, { method }).then(share.reload));
  return (
    <Dialog title="Share this session" onClose={onClose}>
      <p>
        Whoever has the link can read the conversation, its tool calls and its files without signing in. That includes
        later turns.
      </p>
      <Failure error={action.error} />
      <Await value={share}>
        {(link) => (
          <>
            {link && <CopyField label="Link" text={new URL(path`#/shared/${link.id}`, location.href).href} />}
            <div class="row end">
              <button class={link ? "" : "primary"} onClick={change(link ? "DELETE" : "POST")}>
                {link ? "Revoke the link" : "Create a link"}
              </button>
            </div>
          </>
        )}
      </Await>
    </Dialog>
  );
}
