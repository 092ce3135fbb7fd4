import type { ComponentChildren } from "preact";
import { isRefusal } from "../api/http.ts";
import type { Loaded } from "../hooks/load.ts";
import { inFormWords, type FieldNames } from "../lib/fields.ts";
import { Icon, type IconName } from "./icon.tsx";

export function Notice({ tone, children }: { tone: "bad" | "warn" | "good"; children: ComponentChildren }) {
  return (
    <div class={`notice ${tone}`} role={tone === "bad" ? "alert" : "status"}>
      <Icon name={tone === "good" ? "check" : "alert"} />
      <div>{children}</div>
    </div>
  );
}

export function Failure({ error, retry, fields = {} }: { error?: Error; retry?: () => unknown; fields?: FieldNames }) {
  if (!error) return null;
  return (
    <Notice tone="bad">
      {inFormWords(error.message, fields)}{" "}
      {retry && (
        <button type="button" class="link" onClick={() => void retry()}>
          Try again
        </button>
      )}
    </Notice>
  );
}

export function Loading() {
  return (
    <div class="skeleton" role="status" aria-label="Loading">
      <i />
      <i />
      <i />
    </div>
  );
}

export function Empty({ icon, title, children }: { icon: IconName; title: string; children?: ComponentChildren }) {
  return (
    <div class="empty">
      <Icon name={icon} />
      <h2>{title}</h2>
      {children}
    </div>
  );
}

/** Data that is already shown stays through an outage, but not once the server refuses it. */
export function Await<T>({ value, children }: { value: Loaded<T>; children: (data: T) => ComponentChildren }) {
  if (value.data !== undefined && !isRefusal(value.error)) return <>{children(value.data)}</>;
  return value.error ? <Failure error={value.error} retry={value.reload} /> : <Loading />;
}
