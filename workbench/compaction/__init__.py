"""Keeping a long session within the model's window."""
