import type { RefObject } from "preact";
import { useLayoutEffect, useRef, useState } from "preact/hooks";

/** Takes the files that are dropped anywhere on the page, unless a dialog covers `owner`. True while some hover. */
export function useDroppedFiles(
  owner: RefObject<Element | null>,
  onDrop: (event: Event, files?: FileList) => void,
): boolean {
  const [isHovering, setHovering] = useState(false);
  const latest = useRef(onDrop);
  latest.current = onDrop;

  useLayoutEffect(() => {
    const onDrag = (event: DragEvent) => {
      if (!event.dataTransfer?.types.includes("Files")) return;
      // The browser would otherwise open the file in the console's place.
      event.preventDefault();
      const isOurs = (document.querySelector("dialog[open]") ?? document).contains(owner.current);
      setHovering(isOurs && event.type === "dragover");
      if (isOurs && event.type === "drop") latest.current(event, event.dataTransfer.files);
    };
    const types = ["dragover", "dragleave", "drop"] as const;
    types.forEach((type) => addEventListener(type, onDrag));
    return () => types.forEach((type) => removeEventListener(type, onDrag));
  }, []);

  return isHovering;
}
