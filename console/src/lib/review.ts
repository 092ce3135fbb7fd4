import type { Asked } from "../api/types.ts";

/** Why a call needs approval, if its base says. The prompt has that after the call's arguments. */
export function reviewReason({ prompt, uhpop_call: call }: Asked): string {
  if (!call) return "";
  const shown = `?\n${call.arguments}`.trimEnd();
  const start = prompt.indexOf(shown);
  return start < 0 ? "" : prompt.slice(start + shown.length).trim();
}
