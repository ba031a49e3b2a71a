"""Prototypes, and the cordis_* tools over them."""
