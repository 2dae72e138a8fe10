"""The peak memory of a process and all its descendants, on Linux."""

import re
import threading
from contextlib import suppress
from pathlib import Path

INTERVAL_SECONDS = 0.025


def tree_peak_bytes(pid: int) -> int:
    """The sum of the live processes' own peaks. Those are the kernel's, so no spike between samples is missed."""
    total = 0
    with suppress(OSError):  # The process may end at any moment.
        if peak := re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{pid}/status").read_text()):
            total += int(peak[1]) * 1024
        for children in Path(f"/proc/{pid}/task").glob("*/children"):
            total += sum(tree_peak_bytes(int(child)) for child in children.read_text().split())
    return total


class PeakMemory:
    """Samples the tree for as long as the `with` block runs."""

    def __init__(self, pid: int) -> None:
        self.pid, self.bytes = pid, 0
        self.done = threading.Event()
        self.sampler = threading.Thread(target=self.sample)

    def sample(self) -> None:
        while not self.done.wait(INTERVAL_SECONDS):
            self.bytes = max(self.bytes, tree_peak_bytes(self.pid))

    def __enter__(self) -> "PeakMemory":
        self.sampler.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.done.set()
        self.sampler.join()
