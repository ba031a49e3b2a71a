"""One generic bridge carries service calls, events, callbacks and disposers across a worker's socket."""
