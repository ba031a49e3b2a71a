# The whole agent, without an app. Any row here can be changed by a patch.
- insert:
    # The log
    - {id: sessions, name: workbench.sessions.service}
    - {id: persistence, name: workbench.sessions.persistence}

    # Models
    - {id: network, name: workbench.network}
    - {id: llm, name: workbench.llm.service}
    - {id: llm-retry, name: workbench.llm.retry}
    - {id: invariant, name: workbench.sessions.invariant}
    - id: llm-deepseek
      name: workbench.llm.chat_completions
      config:
        provider: deepseek
        default_url: https://api.deepseek.com
        default_model: deepseek-flash
        key_variable: DEEPSEEK_API_KEY
        key_required: true
        always_return_reasoning: true
        silence: 600 # It may hold a request in its queue for ten minutes.
    - id: llm-openai-compatible
      name: workbench.llm.chat_completions
      config: {provider: openai-compatible}

    # The agent
    - {id: prompt, name: workbench.agent.prompt}
    - {id: persona, name: workbench.agent.persona}
    - {id: commands, name: workbench.agent.commands}
    - {id: tools, name: workbench.tools.registry}
    - {id: briefing, name: workbench.agent.briefing}
    - {id: agent, name: workbench.agent.step}
    - {id: loop, name: workbench.agent.loop}

    # Policy
    - {id: approval, name: workbench.policy.approval}
    - {id: permissions, name: workbench.policy.permissions}
    - {id: sandbox, name: workbench.policy.sandbox}
    - {id: fs, name: workbench.policy.files}
    - {id: subprocess, name: workbench.policy.processes}

    # Tools
    - {id: tool-read, name: "workbench.toolbox.files:Read"}
    - {id: tool-write, name: "workbench.toolbox.files:Write"}
    - {id: tool-edit, name: "workbench.toolbox.files:Edit"}
    - {id: tool-bash, name: workbench.toolbox.bash}
    - {id: tool-search, name: "workbench.toolbox.catalogue:Search"}
    - {id: tool-call, name: "workbench.toolbox.catalogue:Call"}

    # Extending itself
    - {id: storage, name: workbench.confined.storage}
    - {id: http, name: workbench.confined.http}
    - {id: confined, name: workbench.confined.service}
    - {id: prototypes, name: cordis_tools.prototypes}
    - {id: command-prototypes, name: cordis_tools.command}
    - {id: tool-cordis, name: cordis_tools.tools}
    - {id: genie, name: genie.service}
    - {id: command-wish, name: genie.command}
    - {id: tool-genie, name: genie.tools}
