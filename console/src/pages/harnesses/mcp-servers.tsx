import type { McpServer } from "../../api/types.ts";
import { Field } from "../../ui/page.tsx";
import { Entries } from "./entries.tsx";

const BLANK: McpServer = { name: "", url: "", transport: "http", enabled: true };

export function McpServers({ servers, onChange }: { servers: McpServer[]; onChange: (servers: McpServer[]) => void }) {
  const adder = (
    <button type="button" onClick={() => onChange([...servers, BLANK])}>
      Add a server
    </button>
  );
  return (
    <Entries
      title="MCP servers"
      hint="Remote tools for the agent."
      entries={servers}
      onChange={onChange}
      adders={adder}
    >
      {(server, change) => (
        <div class="fields">
          <Field label="Server name">
            <input required value={server.name} onInput={(event) => change({ name: event.currentTarget.value })} />
          </Field>
          <Field label="URL">
            <input
              type="url"
              required
              value={server.url}
              onInput={(event) => change({ url: event.currentTarget.value })}
            />
          </Field>
          <Field label="Transport">
            <select
              value={server.transport}
              onChange={(event) => change({ transport: event.currentTarget.value as McpServer["transport"] })}
            >
              <option value="http">Streamable HTTP</option>
              <option value="sse">Server-sent events</option>
            </select>
          </Field>
          <Field label="Bearer token" hint="Encrypted for this URL. Enter it again if the URL changes.">
            <input
              type="password"
              autocomplete="new-password"
              value={server.auth ?? ""}
              onFocus={(event) => event.currentTarget.select()}
              onInput={(event) => change({ auth: event.currentTarget.value })}
            />
          </Field>
        </div>
      )}
    </Entries>
  );
}
