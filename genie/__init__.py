"""Wishes: the store, review, the genie_* tools and `workbench wish`."""
