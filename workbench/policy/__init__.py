"""What the agent may do: permissions, approval, and the sandbox behind files and commands."""
