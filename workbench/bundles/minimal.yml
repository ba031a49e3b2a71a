# The smallest request: no self-modifying tools. Approved wishes still run.
- {id: tool-cordis, disabled: true}
- {id: tool-genie, disabled: true}
