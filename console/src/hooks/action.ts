import { useRef, useState } from "preact/hooks";

/** Runs one thing at a time for a form or a button, and keeps why it failed. */
export function useAction() {
  const [state, setState] = useState<{ isBusy: boolean; error?: Error }>({ isBusy: false });
  // State changes only with the next render, which a double click can beat.
  const isRunning = useRef(false);

  function run(work: () => Promise<unknown>): void {
    if (isRunning.current) return;
    isRunning.current = true;
    setState({ isBusy: true });
    const end = (error?: Error) => {
      isRunning.current = false;
      setState({ isBusy: false, error });
    };
    work().then(() => end(), end);
  }

  const onSubmit = (work: () => Promise<unknown>) => (event: Event) => {
    event.preventDefault();
    run(work);
  };

  return { ...state, run, onSubmit };
}
