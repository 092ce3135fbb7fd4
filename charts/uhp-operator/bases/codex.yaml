label: Codex
adapter: codex
command: [/opt/harness/bin/codex]
apis: [openai-responses]
skillsDir: .codex/skills
tools:
  bash: [exec_command, write_stdin]
  read: [view_image]
  edit: [apply_patch]
  task: [spawn_agent, close_agent, list_agent_models, resume_agent, send_input, wait_agent]
  search: [tool_search]
  runtime: [exec, wait]
  ask: [request_user_input]
  other: [create_goal, get_goal, update_goal]
# With newer models Codex calls its tools from a script. These it can be told to leave out there too.
hardTools: [exec_command, view_image, spawn_agent, exec, wait, tool_search]
