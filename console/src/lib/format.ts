const NONE = "–";

export function count(value: number | null | undefined): string {
  if (value == null) return NONE;
  return value.toLocaleString("en", { notation: value < 100_000 ? "standard" : "compact", maximumFractionDigits: 1 });
}

export function plural(value: number, noun: string): string {
  return `${count(value)} ${noun}${value === 1 ? "" : "s"}`;
}

export function dollars(value: number | null | undefined): string {
  if (value == null) return NONE;
  const digits = value < 0.1 ? { maximumSignificantDigits: 2 } : {};
  return value.toLocaleString("en", { style: "currency", currency: "USD", ...digits });
}

export function duration(ms: number | null | undefined): string {
  if (ms == null) return NONE;
  const seconds = Math.round(ms / 1000);
  if (seconds < 60) return `${(ms / 1000).toFixed(1)} s`;
  const minutes = Math.floor(seconds / 60);
  return minutes < 60 ? `${minutes} min ${seconds % 60} s` : `${Math.floor(minutes / 60)} h ${minutes % 60} min`;
}

export function size(bytes: number): string {
  const power = Math.min(Math.floor(Math.log10(bytes || 1) / 3), 3);
  return `${Number((bytes / 1000 ** power).toFixed(1))} ${["B", "kB", "MB", "GB"][power]}`;
}

export function day(moment: Date): string {
  return moment.toLocaleDateString(undefined, { dateStyle: "medium" });
}

export function ago(moment: Date): string {
  const minutes = Math.floor((Date.now() - moment.getTime()) / 60_000);
  if (minutes < 1) return "just now";
  if (minutes < 60) return `${minutes} min ago`;
  return minutes < 24 * 60 ? `${Math.floor(minutes / 60)} h ago` : day(moment);
}
