"""Ordinary plugins: packages that a person installs, and that run in the workbench's process."""
