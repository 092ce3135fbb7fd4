label: Gemini CLI
adapter: acp
command: [/opt/harness/bin/gemini, --acp, --yolo]
apis: [gemini]
env:
  GOOGLE_GEMINI_BASE_URL: "${UHP_BASE_URL}"
  GEMINI_API_KEY: sk-uhp-4f9c2b7e1d8a46c3b05e9a7d21f6c8e3
  GEMINI_CLI_TRUST_WORKSPACE: "true"
  GEMINI_CLI_NO_RELAUNCH: "true" # a second Node process costs 175 MB
files:
  .gemini/settings.json: |
    {
      "security": {"auth": {"selectedType": "gemini-api-key"}},
      "privacy": {"usageStatisticsEnabled": false},
      "general": {"enableAutoUpdate": false, "enableAutoUpdateNotification": false},
      "model": {"name": "${UHP_MODEL}", "disableLoopDetection": true},
      "context": {"fileName": ["AGENTS.md", "GEMINI.md"]}
    }
skillsDir: .gemini/skills
tools:
  bash: [run_shell_command, list_background_processes, read_background_output]
  read: [read_file]
  write: [write_file]
  edit: [replace]
  ls: [list_directory]
  grep: [grep_search]
  glob: [glob]
  skill: [activate_skill]
  task: [invoke_agent]
  websearch: [google_web_search]
  webfetch: [web_fetch]
  other: [update_topic]
