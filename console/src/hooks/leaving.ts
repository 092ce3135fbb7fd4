import { useEffect } from "preact/hooks";

/** While `hasUnsavedWork`, asks before a reload, or a link to another page, would lose it. */
export function useLeaveWarning(hasUnsavedWork: boolean): void {
  useEffect(() => {
    if (!hasUnsavedWork) return;
    const onUnload = (event: Event) => event.preventDefault();
    const onClick = (event: Event) => {
      const isLink = (event.target as Element).closest("a[href^='#']");
      if (isLink && !confirm("Leave this page and lose your changes?")) event.preventDefault();
    };
    addEventListener("beforeunload", onUnload);
    addEventListener("click", onClick, true);
    return () => {
      removeEventListener("beforeunload", onUnload);
      removeEventListener("click", onClick, true);
    };
  }, [hasUnsavedWork]);
}
