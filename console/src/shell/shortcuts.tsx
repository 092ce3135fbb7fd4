import { useLayoutEffect, useState } from "preact/hooks";
import { navigate } from "../hooks/route.ts";
import { IconButton } from "../ui/buttons.tsx";
import { Dialog } from "../ui/dialog.tsx";
import { useDestinations } from "./sidebar.tsx";

const OTHERS = [
  ["Go to the page's search or task box", "/"],
  ["Send", "Enter"],
  ["Start a new line", "Shift Enter"],
  ["Leave a field, or close a dialog", "Esc"],
  ["Show this list", "?"],
];

export function Shortcuts() {
  const [isOpen, setOpen] = useState(false);
  const destinations = useDestinations();

  useLayoutEffect(() => {
    let previous = "";
    const onKeyDown = (event: KeyboardEvent) => {
      if (event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
      if (document.querySelector("dialog[open]")) return;
      const main = document.querySelector("main");
      if ((event.target as Element).matches("input, textarea, select")) {
        if (event.key === "Escape") main?.focus();
        return;
      }
      const destination = previous === "g" && destinations.find((each) => each.letter === event.key);
      previous = event.key;
      if (destination) navigate(destination.to);
      else if (event.key === "/") main?.querySelector<HTMLElement>(".composer textarea, [type=search]")?.focus();
      else if (event.key === "?") setOpen(true);
      else return;
      event.preventDefault();
    };
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, [destinations.length]);

  return (
    <>
      <IconButton icon="help" label="Keyboard shortcuts" onClick={() => setOpen(true)} />
      {isOpen && (
        <Dialog title="Keyboard shortcuts" onClose={() => setOpen(false)}>
          <dl class="shortcuts">
            {[...destinations.map(({ label, letter }) => [label, `g ${letter}`]), ...OTHERS].map(([what, keys]) => (
              <div key={what}>
                <dt>{what}</dt>
                <dd>
                  {keys?.split(" ").map((key) => (
                    <kbd>{key}</kbd>
                  ))}
                </dd>
              </div>
            ))}
          </dl>
        </Dialog>
      )}
    </>
  );
}
