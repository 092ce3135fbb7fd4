import type { Bundle, Harness, HarnessSettings } from "../../api/types.ts";
import type { FieldNames } from "../../lib/fields.ts";
import { isDescribed, textOf } from "../../lib/skill.ts";

export const FIELDS: FieldNames = {
  name: "The name",
  system_prompt: "The system prompt",
  max_step: "The step limit",
  timeout_seconds: "The time limit",
  mcp_servers: "The list of MCP servers",
  "mcp_servers[].name": "The name of MCP server #",
  "mcp_servers[].url": "The URL of MCP server #",
  "mcp_servers[].auth": "The bearer token of MCP server #",
  "mcp_servers[].headers": "A header of MCP server #",
  skills: "The list of skills",
  "skills[].name": "The name of skill #",
  "skills[].files": "The folder of skill #",
  "skills[].files[].path": "A path in skill #",
  "skills[].blob": "The stored copy of skill #",
  plugins: "The list of plugins",
  "plugins[].files": "The folder of plugin #",
  "plugins[].files[].path": "A path in plugin #",
  "plugins[].blob": "The stored copy of plugin #",
};

/** Refuses changes that the API takes but that help nobody. What the harness already had is let through. */
export function validate(settings: HarnessSettings, initial: HarnessSettings, others: Harness[]): void {
  const plain = (name: string) => name.trim().toLowerCase();
  const namesake = others.find((other) => plain(other.name) === plain(settings.name));
  if (namesake && plain(settings.name) !== plain(initial.name)) {
    throw new Error(`Another harness is called ${namesake.name}. Choose another name.`);
  }
  const lacksDescription = (skill: Bundle) => {
    const text = textOf(skill);
    return text !== undefined && !isDescribed(text) && !initial.skills.some((old) => textOf(old) === text);
  };
  const skill = settings.skills.find(lacksDescription);
  if (skill) {
    throw new Error(
      `The skill ${skill.name} needs a description in its SKILL.md, from which the agent knows when to use it.`,
    );
  }
}
