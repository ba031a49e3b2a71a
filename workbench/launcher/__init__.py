"""From a command line to a running tree of plugins."""
