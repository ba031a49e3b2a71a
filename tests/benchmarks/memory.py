"""The peak memory of a process and its descendants, from Linux's /proc.

`ru_maxrss` will not do: a child inherits it from the process that starts it.
"""

import re
import threading
from contextlib import contextmanager, suppress
from pathlib import Path

INTERVAL = 0.005


class Peak:
    def __init__(self):
        self.largest = 0.0
        """The highest resident size that any one process reached, in MiB."""
        self.tree = 0.0
        """The highest sum of resident sizes. Pages that processes share count once for each."""

    @contextmanager
    def watch(self, pid):
        done = threading.Event()

        def poll():
            while not done.wait(INTERVAL):
                sizes = list(_sizes(pid))
                self.largest = max([self.largest, *(peak for peak, _ in sizes)])
                self.tree = max(self.tree, sum(now for _, now in sizes))

        thread = threading.Thread(target=poll)
        thread.start()
        try:
            yield
        finally:
            done.set()
            thread.join()


def _sizes(pid, parent=None):
    """The peak and the present size of each process in the tree."""
    with suppress(OSError):  # It has just ended.
        status = Path(f"/proc/{pid}/status").read_text()
        sizes = [int(size) / 1024 for size in re.findall(r"^Vm(?:HWM|RSS):\s+(\d+)", status, re.MULTILINE)]
        # Between vfork and exec, a child reports its parent's memory as its own.
        if sizes and sizes != parent:
            yield sizes
        for task in Path(f"/proc/{pid}/task").iterdir():
            with suppress(OSError):
                for child in (task / "children").read_text().split():
                    yield from _sizes(child, sizes)
