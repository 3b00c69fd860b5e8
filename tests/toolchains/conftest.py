import os
import socket

import pytest

from tests.support import mirrors, native


@pytest.fixture(scope="session")
def library(tmp_path_factory):
    """The bytes of a tiny shared library."""
    return native.build(tmp_path_factory.mktemp("native") / "tiny.so").read_bytes()


@pytest.fixture
def home(tmp_path, monkeypatch):
    """A user with an empty cache, and no settings for conda or pip."""
    for name in list(os.environ):
        if name.startswith(("CONDA", "MAMBA", "PIP_", "PIXI", "XDG_")) or name.endswith("_BUNDLE"):
            monkeypatch.delenv(name)
    folder = tmp_path / "home"
    folder.mkdir()
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_RETRIES", "1")
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("PTXSTRESS_CACHE", str(tmp_path / "the cache é"))
    return folder


@pytest.fixture
def published(tmp_path, library):
    folder = tmp_path / "published"
    mirrors.write_channel(folder, library, ["9.0.1", "14.0.0", "14.0.6"])
    mirrors.write_index(folder, library, {"0.36.0": "cp38", "0.44.0": "cp311"})
    return folder


@pytest.fixture
def mirror(home, published, monkeypatch):
    with mirrors.serve(published) as server:
        monkeypatch.setenv("CONDA_CHANNEL_ALIAS", server.url)
        monkeypatch.setenv("PIP_INDEX_URL", f"{server.url}/simple")
        yield server


@pytest.fixture
def go_offline(monkeypatch):
    """Point conda and pip at a port of ours that refuses connections."""
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        url = f"http://user:hunter2@127.0.0.1:{closed.getsockname()[1]}"

        def switch():
            monkeypatch.setenv("CONDA_CHANNEL_ALIAS", url)
            monkeypatch.setenv("PIP_INDEX_URL", f"{url}/simple")

        yield switch
