label: DeepSeek Harness
adapter: acp
command: [/opt/harness/bin/dsh, --profile, acp, --patch, "${UHP_HOME}/.dsh/uhp.yml"]
apis: [openai-chat, anthropic-messages, openai-responses]
apiNames: {openai-chat: openai-completions, anthropic-messages: anthropic-messages, openai-responses: openai-responses}
env:
  DSH_HOME: "${UHP_HOME}/.dsh"
  # The Pod is the sandbox.
  DSH_PERMISSION_MODE: danger-full-access
  DSH_RELAY_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  # The program unpacks 76 MB as it starts. In the home folder, every checkpoint would hold that.
  PKG_NATIVE_CACHE_PATH: /tmp/dsh
files:
  .dsh/uhp.yml: |
    - id: llm-pi-ai
      config:
        providers:
          uhp:
            api: "${UHP_API_NAME}"
            baseURL: "${UHP_BASE_URL}"
            apiKeyEnv: DSH_RELAY_KEY
            models:
              - id: "${UHP_MODEL}"
                contextWindow: ${UHP_CONTEXT_TOKENS}
                maxTokens: ${UHP_MAX_OUTPUT_TOKENS}
                input: [text, image]
    - {id: acp, config: {provider: uhp, model: "${UHP_MODEL}"}}
    - {id: agent-default-model, config: {provider: uhp, model: "${UHP_MODEL}"}}
    - {id: session-telemetry-otel, disabled: true}
    # A workflow calls tools from a script, where the tool policy would not see them.
    - {id: tool-workflow, disabled: true}
    # Its search is DeepSeek's own service, which needs DeepSeek's key.
    - {id: tool-web, config: {fetch: true, search: false}}
skillsDir: .dsh/skills
tools:
  bash: [bash, job_kill, job_list, job_output]
  read: [read, read_image]
  write: [write]
  edit: [edit]
  grep: [grep]
  glob: [glob]
  todo: [todo_write]
  skill: [skill]
  task: [subagent, subagent_fork, interrupt_agent, list_agents, send_message]
  webfetch: [web_fetch]
  other:
    [create_goal, get_goal, update_goal, exit_plan_mode, working_directory, list_mcp_resources,
     list_mcp_resource_templates, read_mcp_resource]
