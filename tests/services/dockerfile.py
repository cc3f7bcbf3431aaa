"""Read deploy/Dockerfile, so that tests run its own steps and settings."""

import shlex

from tests.processes import ROOT


def instructions():
    text = (ROOT / "deploy/Dockerfile").read_text().replace("\\\n", " ")
    lines = [line for line in text.splitlines() if line and not line.startswith("#")]
    return [tuple(line.split(maxsplit=1)) for line in lines]


def environment():
    words = [word for name, text in instructions() if name == "ENV" for word in shlex.split(text)]
    return dict(word.split("=", 1) for word in words)
