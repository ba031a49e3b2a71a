"""The loop, and what it tells the model."""
