"""The ways that people meet the agent."""
