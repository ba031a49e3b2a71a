"""Confined worker processes, forked from a warm interpreter."""
