import { useEffect, useState } from "preact/hooks";

/** The time in Unix seconds, which renders its component anew each second. */
export function useNow(): number {
  const [now, setNow] = useState(Date.now);
  useEffect(() => {
    const timer = setInterval(() => setNow(Date.now()), 1000);
    return () => clearInterval(timer);
  }, []);
  return Math.floor(now / 1000);
}
