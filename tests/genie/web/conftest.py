from tests.workbench.web.scene import browser, server

__all__ = ["browser", "server"]
