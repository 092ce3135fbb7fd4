label: fast-agent
adapter: acp
command:
  - /opt/harness/bin/fast-agent-acp
  - --home=${UHP_HOME}/.fast-agent
  - --model=uhp
  - --shell
  - --no-permissions
# Not Anthropic's API, to which it sends a null `stop_sequences` that the API's types do not allow.
apis: [openai-responses, openai-chat]
apiNames: {openai-responses: responses, openai-chat: generic}
env:
  FAST_AGENT_RELAY_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
files:
  # A conversation remembers the alias `uhp`, so it follows a change of model.
  .fast-agent/model-overlays/uhp.yaml: |
    name: uhp
    provider: "${UHP_API_NAME}"
    model: "${UHP_MODEL}"
    connection: {base_url: "${UHP_BASE_URL}", auth: env, api_key_env: FAST_AGENT_RELAY_KEY}
    defaults: {transport: sse, max_tokens: ${UHP_MAX_OUTPUT_TOKENS}}
    metadata:
      context_window: ${UHP_CONTEXT_TOKENS}
      max_output_tokens: ${UHP_MAX_OUTPUT_TOKENS}
  .fast-agent/fast-agent.yaml: |
    shell_execution: {timeout_seconds: 600}
# It reports what a command prints only through a terminal of the client's.
terminals: true
skillsDir: .fast-agent/skills
tools:
  bash: [execute]
  read: [read_text_file, attach_media]
  write: [write_text_file]
  edit: [edit_file, apply_patch]
