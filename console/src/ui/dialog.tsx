import type { ComponentChildren } from "preact";
import { useId, useLayoutEffect, useRef } from "preact/hooks";
import { useAction } from "../hooks/action.ts";
import type { FieldNames } from "../lib/fields.ts";
import { IconButton } from "./buttons.tsx";
import { Failure } from "./states.tsx";

interface DialogProps {
  title: string;
  onClose: () => void;
  actions?: ComponentChildren;
  isWide?: boolean;
  children: ComponentChildren;
}

export function Dialog({ title, onClose, actions, isWide, children }: DialogProps) {
  const ref = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const [dialog, opener] = [ref.current!, document.activeElement as HTMLElement | null];
    dialog.showModal();
    dialog.querySelector<HTMLElement>("textarea, input")?.focus();
    return () => {
      dialog.close();
      opener?.focus();
    };
  }, []);
  return (
    <dialog ref={ref} class={isWide ? "wide" : ""} aria-labelledby={titleId} onCancel={onClose}>
      <header>
        <h2 id={titleId}>{title}</h2>
        {actions}
        <IconButton icon="close" label="Close" onClick={onClose} />
      </header>
      <div class="dialog-body stack">{children}</div>
    </dialog>
  );
}

interface FormDialogProps {
  title: string;
  verb: string;
  /** `field` gives the value of a control by its name. That of an unticked box is empty. */
  onSubmit: (field: (name: string) => string) => Promise<unknown>;
  onClose: () => void;
  fields?: FieldNames;
  children: ComponentChildren;
}

/** It closes once its form has been submitted without an error. */
export function FormDialog({ title, verb, onSubmit, onClose, fields, children }: FormDialogProps) {
  const form = useRef<HTMLFormElement>(null);
  const action = useAction();
  const submit = action.onSubmit(() => {
    const values = new FormData(form.current!);
    return onSubmit((name) => (values.get(name) as string | null) ?? "").then(onClose);
  });
  return (
    <Dialog title={title} onClose={onClose}>
      <form ref={form} class="stack" onSubmit={submit}>
        {children}
        <Failure error={action.error} fields={fields} />
        <div class="row end">
          <button class="primary" disabled={action.isBusy}>
            {verb}
          </button>
        </div>
      </form>
    </Dialog>
  );
}

interface ConfirmProps {
  title: string;
  verb: string;
  onConfirm: () => Promise<unknown>;
  onClose: () => void;
  children: ComponentChildren;
}

export function Confirm({ title, verb, onConfirm, onClose, children }: ConfirmProps) {
  const action = useAction();
  return (
    <Dialog title={title} onClose={onClose}>
      <p>{children}</p>
      <Failure error={action.error} />
      <div class="row end">
        <button onClick={onClose}>Keep it</button>
        <button class="danger" disabled={action.isBusy} onClick={() => action.run(() => onConfirm().then(onClose))}>
          {verb}
        </button>
      </div>
    </Dialog>
  );
}
