label: Grok Build
adapter: acp
command: [/opt/harness/bin/grok, agent, --always-approve, --no-leader, stdio]
# Not Chat Completions, where it loses a tool call's name if a later chunk has an empty one.
apis: [openai-responses, anthropic-messages]
apiNames: {openai-responses: responses, anthropic-messages: messages}
env:
  GROK_DISABLE_AUTOUPDATER: "1"
  GROK_WORKFLOWS: "0"
  # Otherwise a command moves to the background after 15 seconds, and the task can end before it.
  GROK_FOREGROUND_BLOCK_BUDGET_MS: "600000"
files:
  # A conversation remembers the alias `uhp`, so it follows a change of model.
  # The call that titles a session cannot be turned off, so it goes to a model that nothing serves.
  .grok/config.toml: |
    [features]
    ask_user_question = false
    auto_wake = false
    backend_tools = false
    campaigns = false
    codebase_indexing = false
    feedback = false
    image_gen = false
    managed_config = false
    remote_fetch = false
    session_recap = false
    session_search = false
    telemetry = false
    title_refresh = false
    turn_summary = false
    video_gen = false
    [models]
    default = "uhp"
    allowed_models = ["uhp", "none"]
    image_description = "uhp"
    session_summary = "none"
    [model.uhp]
    model = "${UHP_MODEL}"
    base_url = "${UHP_RELAY_URL}/v1"
    api_backend = "${UHP_API_NAME}"
    api_key = "sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3"
    context_window = ${UHP_CONTEXT_TOKENS}
    max_completion_tokens = ${UHP_MAX_OUTPUT_TOKENS}
    [model.none]
    model = "none"
    base_url = "http://127.0.0.1:1"
    api_key = "none"
    max_retries = 0
modelId: uhp
skillsDir: .grok/skills
tools:
  bash: [run_terminal_command, monitor]
  read: [read_file]
  write: [write]
  edit: [search_replace]
  grep: [grep]
  ls: [list_dir]
  todo: [todo_write]
  task: [spawn_subagent]
  # The only way to the tools of MCP servers.
  search: [search_tool]
  runtime: [use_tool]
  ask: [ask_user_question, enter_plan_mode, exit_plan_mode]
  other:
    [kill_command_or_subagent, get_command_or_subagent_output, scheduler_create, scheduler_delete, scheduler_list,
     send_feedback, image_edit]
# An MCP tool's name is only an argument of `use_tool`, where the relay does not look. These are all the others.
hardTools:
  [run_terminal_command, monitor, read_file, write, search_replace, grep, list_dir, todo_write, spawn_subagent,
   search_tool, use_tool, kill_command_or_subagent, get_command_or_subagent_output, scheduler_create,
   scheduler_delete, scheduler_list, send_feedback, image_edit]
