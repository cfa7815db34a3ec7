title: Builder
unique_id: builder
version: 1.0.0
description: Plans a feature, and builds it one job at a time
initial_message: What should I build?
avatarFallback: B
metadata:
  agent_routing:
    worksonblankcode: true
    worksonexistingcode: true
    supportRemix: true
  llm_role:
    - name: summaries
      description: A cheap model for the closing summary
      modelorder: [claude-haiku-5-5, gpt-5.4-mini]
actions:
  - name: Add tests
    actionPrompt: Add tests for the code that has none.
