"""The long-lived sandbox in which a session's commands and file operations run."""
