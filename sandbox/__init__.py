"""OS confinement, worker processes, and the bridge between a worker and its host."""
