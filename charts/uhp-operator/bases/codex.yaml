label: Codex
adapter: codex
command: [/opt/harness/bin/codex]
apis: [openai-responses]
skillsDir: .codex/skills
tools:
  bash: [exec_command, write_stdin]
  read: [view_image]
  edit: [apply_patch]
  task:
    [spawn_agent, close_agent, list_agent_models, resume_agent, send_input, wait_agent,
     # With GPT-6 and later
     collaboration__spawn_agent, collaboration__followup_task, collaboration__interrupt_agent,
     collaboration__list_agents, collaboration__send_message, collaboration__wait_agent]
  search: [tool_search]
  runtime: [exec, wait]
  ask: [request_user_input, request_user_input_async]
  other: [create_goal, get_goal, update_goal, clock__sleep]
# With newer models Codex calls its tools from a script. These are not in the script, or can be left out of it.
hardTools:
  [exec_command, view_image, spawn_agent, exec, wait, tool_search, clock__sleep,
   collaboration__spawn_agent, collaboration__followup_task, collaboration__interrupt_agent,
   collaboration__list_agents, collaboration__send_message, collaboration__wait_agent]
