"""Following patch files and local plugin source while an app runs."""
