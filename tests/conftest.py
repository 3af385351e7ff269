import sys
from dataclasses import dataclass

import pytest
from hypothesis import settings

from kkexp.cli import main
from kkexp.config import registry
from kkexp.runner import cache

settings.register_profile("quick", derandomize=True, max_examples=40, deadline=None, database=None)
settings.load_profile("quick")


@dataclass
class Said:
    code: int
    out: str
    err: str

    @property
    def rows(self):
        """The body of the first printed table, as lists of words."""
        return [line.split() for line in self.out.split("\n\n")[0].splitlines()[2:]]


@pytest.fixture
def kk(tmp_path, monkeypatch, capsys):
    """Run the real command line in an empty folder. One string is split at spaces."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(registry, "REGISTRATIONS", {})

    monkeypatch.setattr(sys, "path", list(sys.path))

    def call(line="", *words):
        code = main([*line.split(), *map(str, words)])
        for name, file in registry.user_files().items() if "--import" in line else ():
            if file.is_relative_to(tmp_path):  # as if each command were a new process
                sys.modules.pop(name, None)
        return Said(code, *capsys.readouterr())

    return call


@pytest.fixture
def cache_all(monkeypatch):
    """Cache every cell, however fast this machine computes it."""
    monkeypatch.setattr(cache, "CHEAP_SECONDS", 0)


@pytest.fixture
def write(tmp_path):
    """Write a file under the test's folder."""

    def call(name, content):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    return call
