label: Deep Agents Code
adapter: acp
command:
  - /opt/harness/bin/dcode
  - --acp
  - --model=${UHP_API_NAME}:${UHP_MODEL}
  - '--profile-override={"max_input_tokens": ${UHP_CONTEXT_TOKENS}, "image_inputs": true}'
  - --no-interpreter
apis: [anthropic-messages, openai-responses]
apiNames: {anthropic-messages: anthropic, openai-responses: openai}
env:
  # Otherwise it downloads ripgrep as it starts.
  DEEPAGENTS_CODE_OFFLINE: "1"
  DEEPAGENTS_CODE_NO_UPDATE_CHECK: "1"
  DEEPAGENTS_CODE_AUTO_UPDATE: "0"
  DEEPAGENTS_CODE_PRICES_AUTO_UPDATE: "0"
  DEEPAGENTS_CODE_OLLAMA_DISCOVERY: "0"
  DEEPAGENTS_CODE_ANTHROPIC_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  DEEPAGENTS_CODE_OPENAI_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
files:
  .deepagents/config.toml: |
    [models.providers.${UHP_API_NAME}]
    base_url = "${UHP_BASE_URL}"
    params = {max_tokens = ${UHP_MAX_OUTPUT_TOKENS}}
  # It ignores the servers that ACP names.
  .deepagents/.mcp.json: |
    {"mcpServers": ${UHP_MCP_SERVERS}}
modelId: "${UHP_API_NAME}:${UHP_MODEL}"
skillsDir: .deepagents/agent/skills
tools:
  bash: [execute]
  read: [read_file]
  write: [write_file, delete]
  edit: [edit_file]
  grep: [grep]
  glob: [glob]
  ls: [ls]
  task: [task]
  webfetch: [fetch_url]
  other: [compact_conversation, update_goal, get_current_thread_id]
