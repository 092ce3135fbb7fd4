import { useLayoutEffect } from "preact/hooks";
import { useStored } from "../hooks/stored.ts";
import { IconButton } from "../ui/buttons.tsx";

export function ThemeButton() {
  const [theme, setTheme] = useStored<string>("localStorage", "theme", "");
  useLayoutEffect(() => void (document.documentElement.dataset.theme = theme), [theme]);
  // Switching back means following the system again.
  const toggle = () => {
    const system = matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light";
    const next = (theme || system) === "dark" ? "light" : "dark";
    setTheme(next === system ? "" : next);
  };
  return <IconButton icon="theme" label="Switch between light and dark" onClick={toggle} />;
}
