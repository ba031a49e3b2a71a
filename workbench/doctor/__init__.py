"""What a workbench would start with, and what it would enforce."""
