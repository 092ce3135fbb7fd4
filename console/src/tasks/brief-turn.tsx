import type { Turn } from "../api/types.ts";
import { Files } from "../content/files.tsx";
import { Markdown } from "../content/markdown.tsx";
import { ToolCall } from "../content/steps.tsx";
import { StatusBadge } from "../ui/badges.tsx";
import { Request } from "./request.tsx";

/** A turn of which only the summary can be read: a shared or an imported one. */
export function BriefTurn({ turn, shareId }: { turn: Turn; shareId?: string }) {
  return (
    <article class="turn">
      {turn.user && <Request text={turn.user} />}
      {turn.tools.map((call) => (
        <ToolCall {...call} />
      ))}
      <Markdown text={turn.assistant} />
      <Files files={turn.files} shareId={shareId} />
      <footer>
        {!turn.imported && <StatusBadge status={turn.status} />}
        <small>{turn.imported ? "From an earlier conversation" : turn.model}</small>
      </footer>
    </article>
  );
}
