import type { RefObject } from "preact";
import { useLayoutEffect } from "preact/hooks";
import { entryId } from "../hooks/route.ts";

/** By entry of the browser's history. The browser does this only for a document that scrolls as a whole. */
const positions = new Map<string, number>();

/** Opens a page at its top, or where it was left if Back or Forward leads to it. */
export function useScrollMemory(ref: RefObject<HTMLElement | null>): void {
  const entry = entryId();
  useLayoutEffect(() => {
    const box = ref.current!;
    const wanted = positions.get(entry) ?? 0;
    const controller = new AbortController();
    const options = { signal: controller.signal, passive: true };
    let isRestoring = true;
    // The page is too short for its old position until its data has come.
    const growth = new MutationObserver(restore);
    function settle() {
      isRestoring = false;
      growth.disconnect();
    }
    function restore() {
      box.scrollTop = wanted;
      if (Math.abs(box.scrollTop - wanted) < 1) settle();
    }
    growth.observe(box, { childList: true, subtree: true });
    restore();
    for (const input of ["wheel", "pointerdown", "keydown"]) box.addEventListener(input, settle, options);
    box.addEventListener("scroll", () => isRestoring || positions.set(entry, box.scrollTop), options);
    return () => {
      settle();
      controller.abort();
    };
  }, [entry]);
}
