"""The output folder. Results are drafted out of sight, and replace the old ones only when whole."""

import fcntl
import json
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from promotree.pipeline.errors import InputError
from promotree.pipeline.io.folder import Folder, writing_to
from promotree.pipeline.results.record import RUN, Command
from promotree.pipeline.store.store import MARKER

MANIFEST = ".promotree-files.json"
INCOMPLETE = "INCOMPLETE.txt"
_DRAFT = ".draft"


@dataclass(frozen=True)
class Output:
    """A claimed output folder, and the local folder in which to draft its files."""

    folder: Folder
    command: Command
    draft: Path

    def publish(self) -> str:
        """Replace the previous results, and give their location. Only our own files are removed."""
        folder, old = self.folder, _manifest(self.folder)
        new = sorted(
            p.relative_to(self.draft).as_posix() for p in self.draft.rglob("*") if p.is_file()
        )
        if theirs := sorted((set(new) - set(old)) & _present(folder, new)):
            raise _theirs(folder, theirs[0])
        folder.write(MANIFEST, json.dumps(sorted({*old, *new})).encode())
        folder.write(INCOMPLETE, b"These results were being replaced. Run promotree again.\n")
        for name in (RUN, *old):
            folder.remove(name)
        for name in new:
            if name != RUN:
                folder.take(name, self.draft / name)
        folder.write(MANIFEST, json.dumps(new).encode())
        folder.remove(INCOMPLETE)
        folder.take(RUN, self.draft / RUN)
        return folder.location


def add_file(folder: Folder, name: str, content: bytes) -> None:
    """Write one more file of the results, so that it goes with them when they are replaced."""
    if name not in (ours := _manifest(folder)):
        if folder.exists(name):
            raise _theirs(folder, name)
        folder.write(MANIFEST, json.dumps([*ours, name]).encode())
    folder.write(name, content)


def _theirs(folder: Folder, name: str) -> InputError:
    cause = f"holds {name}, which promotree did not write and would replace"
    return InputError(cause, folder.location, remedy="Move it away, and run again")


def claim(folder: Folder) -> None:
    """Mark a folder as promotree's, unless it holds someone else's files."""
    if not folder.remote and Path(folder.location).is_file():
        raise InputError("is a file", folder.location, remedy="Name a folder for the results")
    names = folder.names()
    if MANIFEST in names:
        return
    visible = [name for name in names if not name.startswith(".") and name != "lost+found"]
    if theirs := [name for name in visible if _holds_files(folder, name)]:
        cause = f"holds files that promotree did not write, such as {theirs[0]}"
        raise InputError(cause, folder.location, remedy="Name a new or empty folder")
    folder.write(MANIFEST, b"[]")


def _holds_files(folder: Folder, name: str) -> bool:
    """A store does not count, nor do the empty folders that a workflow manager makes ahead."""
    if folder.exists(f"{name}/{MARKER}"):
        return False
    return any(not path.endswith(".snakemake_timestamp") for path in (folder / name).sizes())


def _refuse_to_replace(folder: Folder, command: Command) -> None:
    """Keep a command from removing results of another kind, which it would not make again."""
    with suppress(ValueError, LookupError, TypeError):
        if (held := json.loads(folder.read(RUN) or "")["command"]) not in (command, "score"):
            cause = f"holds the results of `promotree {held}`, which this would remove"
            remedy = "Name another --out; --store lets it share the tracks that are stored"
            raise InputError(cause, folder.location, remedy=remedy)


@contextmanager
def open_output(folder: Folder, command: Command) -> Iterator[Output]:
    """Claim a folder for one run. Whatever was drafted and not published is removed afterwards."""
    claim(folder)
    _refuse_to_replace(folder, command)
    with ExitStack() as stack:
        if folder.remote:
            draft = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="promotree-")))
        else:
            _lock(folder.location, stack)
            draft = Path(folder.location, _DRAFT)
            shutil.rmtree(draft, ignore_errors=True)  # left by a run that was killed
            draft.mkdir()
            stack.callback(shutil.rmtree, draft, ignore_errors=True)
        stack.enter_context(writing_to(str(draft) if folder.remote else folder.location))
        yield Output(folder, command, draft)


def _lock(location: str, until: ExitStack) -> None:
    descriptor = os.open(location, os.O_RDONLY)
    until.callback(os.close, descriptor)
    with suppress(OSError):  # some cluster file systems have no locks
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            remedy = "Wait for it, or name another folder; runs may share a store"
            raise InputError("another run is writing here", location, None, remedy) from None


def _manifest(folder: Folder) -> list[str]:
    try:
        names = [str(name) for name in json.loads(folder.read(MANIFEST) or "")]
    except (ValueError, TypeError):
        return []
    return [name for name in names if not name.startswith("/") and ".." not in name.split("/")]


def _present(folder: Folder, names: list[str]) -> set[str]:
    """The files in the folder, as far as they lie where any of `names` would."""
    tops = {name.partition("/")[0] for name in names} & set(folder.names())
    return tops | {f"{top}/{name}" for top in tops for name in (folder / top).sizes()}
