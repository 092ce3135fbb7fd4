label: Built-in engine
adapter: builtin
command: ["${UHP_RUNNER}", engine]
apis: [anthropic-messages, openai-responses, openai-chat, gemini]
skillsDir: .uhp/skills
