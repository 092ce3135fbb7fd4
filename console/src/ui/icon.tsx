// Strokes on a 16 by 16 grid.
const PATHS = {
  alert: "M8 2.2 14.3 13.3H1.7zM8 6.5v3M8 11.4v.1",
  arena: "M2 13.5h12M2.5 13.5V8h3.5v5.5M6 13.5V3h4v10.5M10 13.5V6.5h3.5v7",
  attach: "M11.5 5v5.5a3.5 3.5 0 0 1-7 0V4a2.25 2.25 0 0 1 4.5 0v6.3a1 1 0 0 1-2 0V5",
  base: "M8 2 14 5.2 8 8.4 2 5.2zM2 8.2l6 3.2 6-3.2M2 11l6 3.2 6-3.2",
  batch: "M2.5 4h1M6 4h7.5M2.5 8h1M6 8h7.5M2.5 12h1M6 12h7.5",
  branch: "M4.5 2v12M4.5 10.5c0-3 7-1.5 7-5.5V2.5M9.5 4.3l2-2 2 2",
  check: "m3 8.5 3.2 3.2L13 4.5",
  chevron: "m6 3.5 4.5 4.5L6 12.5",
  close: "m4 4 8 8M12 4l-8 8",
  copy: "M5.5 5.5h8v8h-8zM10.5 3.5v-1h-8v8h1",
  download: "M8 2.5v8M4.8 7.5 8 10.7l3.2-3.2M3 13.5h10",
  edit: "m10.5 2.8 2.7 2.7-7.5 7.5-3.2.5.5-3.2z",
  environment: "M8 1.8 13.5 5v6L8 14.2 2.5 11V5zM2.5 5 8 8.2 13.5 5M8 8.2v6",
  file: "M3.5 2H9l3.5 3.5V14h-9zM9 2v3.5h3.5",
  handoff: "M2.5 5h10.5M10.5 2.5 13 5l-2.5 2.5M13.5 11H3M5.5 8.5 3 11l2.5 2.5",
  harness: "M2 4.5h6M11.5 4.5H14M2 11.5h2.5M8 11.5h6M9.75 2.5v4M6.25 9.5v4",
  help: "M5.5 5.8a2.5 2.5 0 1 1 3.6 2.2C8.4 8.4 8 8.9 8 9.8M8 12.6v.1",
  key: "M7.4 8.6a3 3 0 1 0 .01.01L13.5 2.5M11.2 4.8 13 6.6",
  lock: "M3.5 7h9v6.5h-9zM5.5 7V5a2.5 2.5 0 0 1 5 0v2",
  menu: "M2.5 4h11M2.5 8h11M2.5 12h11",
  plus: "M8 3v10M3 8h10",
  send: "M8 13V3.2M3.8 7.2 8 3l4.2 4.2",
  sessions: "M2.5 3h11v8H7.5l-3 2.5V11h-2zM5.5 6h5M5.5 8.3h3",
  share: "M8 10V2.5M5.2 5 8 2.2 10.8 5M3 8.5v5h10v-5",
  signOut: "M6.5 2.5H3v11h3.5M6.5 8h7M11 5.3 13.7 8 11 10.7",
  stop: "M4 4h8v8H4z",
  theme: "M8 2a6 6 0 1 0 0 12A6 6 0 0 0 8 2v12M8 5h4.5M8 8h6M8 11h4.5",
  thought: "M6 11.5V10a4.2 4.2 0 1 1 4 0v1.5zM6.5 14h3",
  tool: "m3 4.5 3.5 3.5L3 11.5M8.5 12H13",
  trash: "M2.5 4.5h11M6 4.5v-2h4v2M4 4.5l.6 9h6.8l.6-9",
  trigger: "M9 1.8 3.5 9H7.5L7 14.2 12.5 7H8.5z",
  usage: "M2.5 2.5v11h11M5 10l2.7-3.3 2.2 1.8L13.5 4",
};

export type IconName = keyof typeof PATHS;

export function Icon({ name }: { name: IconName }) {
  return (
    <svg class={`icon icon-${name}`} viewBox="0 0 16 16" aria-hidden="true">
      <path d={PATHS[name]} />
    </svg>
  );
}
