"""The tool registry and the pipeline that every call passes."""
