"""The Cordis kernel. The layer loader is in `runtime.loader`, apart, because it needs YAML."""

from runtime.context import Context
from runtime.effects import Effect
from runtime.errors import ConfigError, CordisError, DeadlineError, PluginError, ServiceError
from runtime.events import Event
from runtime.fiber import Fiber, State
from runtime.kernel import Fault
from runtime.registration import Registered, registrar, with_caller

__all__ = [
    "ConfigError",
    "Context",
    "CordisError",
    "DeadlineError",
    "Effect",
    "Event",
    "Fault",
    "Fiber",
    "PluginError",
    "Registered",
    "ServiceError",
    "State",
    "registrar",
    "with_caller",
]
