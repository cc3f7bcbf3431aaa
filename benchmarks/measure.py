"""Time a program, compare its answers with another's, and hold a figure to its target."""

import os
import re
import subprocess
import tempfile
import time
from collections import defaultdict
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from statistics import median
from threading import Event, Thread
from typing import Literal

import numpy as np
import psutil
from numpy.typing import ArrayLike

HEADING = """\
| Work | promotree | Against | Theirs | Ratio (range) | At most | Met |
|---|--:|---|--:|--:|--:|---|"""
_SAMPLE_SECONDS = 0.25


class BenchmarkError(Exception):
    """A tool is missing, failed, or gave another answer than promotree."""


@dataclass(frozen=True)
class Run:
    """What a finished program took, and what it printed."""

    seconds: float
    processor_seconds: float
    """Of all its processes, which a busy machine changes less."""
    peak_mb: float
    """The most resident memory that any one of its processes held."""
    own_seconds: float
    own_peak_mb: float
    """The same two of the first process, which in promotree is the client with the scheduler."""
    output: str


@dataclass(frozen=True)
class Row:
    """A figure of promotree's beside a peer's, or beside a fixed allowance."""

    work: str
    ours: float
    against: str
    theirs: float
    target: float | None
    """The most that `ours / theirs` may be."""
    unit: Literal["s", "MB", "modules"] = "s"


def run(command: Sequence[object], cores: Collection[int] | None = None) -> Run:
    """Run a command to its end, on the given cores or else on this process's."""
    words = [str(word) for word in command]
    allowed = os.sched_getaffinity(0)
    peaks, used, done = defaultdict[int, float](float), defaultdict[int, float](float), Event()
    with tempfile.TemporaryFile("w+") as output:
        os.sched_setaffinity(0, cores or allowed)
        try:
            began = time.perf_counter()
            process = subprocess.Popen(words, stdout=output, stderr=output)
        except FileNotFoundError:
            raise BenchmarkError(f"{words[0]} is not installed") from None
        finally:
            os.sched_setaffinity(0, allowed)
        watcher = Thread(target=_watch, args=(process.pid, peaks, used, done))
        watcher.daemon = True
        watcher.start()
        status = process.wait()
        seconds = time.perf_counter() - began
        done.set()
        watcher.join()
        output.seek(0)
        printed = output.read()
    if status:
        raise BenchmarkError(f"{' '.join(words)} ended with status {status}:\n{printed[-3000:]}")
    own = used[process.pid], peaks[process.pid]
    return Run(seconds, sum(used.values()), max(peaks.values()), *own, printed)


def _watch(pid: int, peaks: dict[int, float], used: dict[int, float], done: Event) -> None:
    """Note the kernel's high-water marks, which hold the peaks between two looks as well."""
    while not done.wait(_SAMPLE_SECONDS):
        with suppress(psutil.Error, OSError):
            parent = psutil.Process(pid)
            for process in parent, *parent.children(recursive=True):
                used[process.pid] = sum(process.cpu_times()[:2])
                status = Path(f"/proc/{process.pid}/status").read_text()
                for kib in re.findall(r"VmHWM:\s*(\d+)", status):
                    peaks[process.pid] = int(kib) * 1024 / 1e6


def megabytes(*paths: Path) -> float:
    """The size of some files, and of all those below some folders."""
    files = (file for path in paths for file in (path, *path.rglob("*")) if file.is_file())
    return sum(file.stat().st_size for file in files) / 1e6


def check_equal(ours: ArrayLike, theirs: ArrayLike, peer: str) -> None:
    """Refuse to report the speed of an answer that differs from the peer's."""
    ours, theirs = np.asarray(ours, float), np.asarray(theirs, float)
    if ours.shape != theirs.shape or not np.isfinite(ours).any():
        raise BenchmarkError(f"promotree and {peer} did not answer the same question")
    differs = ~np.isclose(ours, theirs, rtol=1e-6, atol=1e-9, equal_nan=True)
    if differs.any():
        raise BenchmarkError(
            f"promotree and {peer} differ in {differs.sum():,} of {differs.size:,} values, "
            f"such as {ours[differs][0]} and {theirs[differs][0]}"
        )


def table_line(rounds: Sequence[Row]) -> str:
    """One row's medians, in Markdown. Ratios are taken within a round: a machine's speed drifts."""
    row = rounds[0]
    ratios = [one.ours / one.theirs for one in rounds]
    spread = f" ({min(ratios):.3g}-{max(ratios):.3g})" if len(rounds) > 1 else ""
    cells = [
        row.work,
        f"{median(one.ours for one in rounds):.4g} {row.unit}",
        row.against,
        f"{median(one.theirs for one in rounds):.4g} {row.unit}",
        f"{median(ratios):.3g}{spread}",
        "" if row.target is None else f"{row.target:g}",
        "" if row.target is None else "yes" if median(ratios) <= row.target else "NO",
    ]
    return f"| {' | '.join(cells)} |"
