import { useLayoutEffect, useRef } from "preact/hooks";

const NEAR_PX = 60;

/** Keeps a scrolling element at its end while its child grows, unless the reader has scrolled up. */
export function useFollowEnd() {
  const ref = useRef<HTMLDivElement>(null);
  const isFollowing = useRef(true);

  useLayoutEffect(() => {
    const box = ref.current!;
    let lastTop = 0;
    const observer = new ResizeObserver(() => {
      if (isFollowing.current) box.scrollTop = box.scrollHeight;
    });
    observer.observe(box.firstElementChild!);
    box.onscroll = () => {
      if (box.scrollHeight - box.scrollTop - box.clientHeight < NEAR_PX) isFollowing.current = true;
      else if (box.scrollTop < lastTop) isFollowing.current = false;
      lastTop = box.scrollTop;
    };
    // Whoever unfolds something wants to read it from its top.
    box.onclick = (event) => {
      if ((event.target as Element).closest("summary, [data-unfolds]")) isFollowing.current = false;
    };
    return () => observer.disconnect();
  }, []);

  return { ref, follow: () => void (isFollowing.current = true) };
}
