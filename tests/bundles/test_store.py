import errno
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from ptxstress.bundles.store import BundleStore


def test_runs_that_share_an_out_folder_never_share_a_number(tmp_path):
    def save(number):
        return BundleStore(str(tmp_path)).save_files("race", {"bundle.json": b"%d" % number})

    with ThreadPoolExecutor(8) as pool:
        paths = list(pool.map(save, range(24)))
    assert [(Path(path) / "bundle.json").read_bytes() for path in paths] == [
        b"%d" % n for n in range(24)
    ]


def test_nothing_is_created_until_there_is_a_bundle(tmp_path):
    BundleStore(str(tmp_path / "out")).keep_only(set())
    assert list(tmp_path.iterdir()) == []


def test_a_rewrite_replaces_every_file(tmp_path):
    store = BundleStore(str(tmp_path))
    store.save_files("race", {"old": b"", "bundle.json": b""})
    path = Path(store.save_files("race", {"bundle.json": b""}))
    assert [file.name for file in path.iterdir()] == ["bundle.json"]


def test_a_full_disk_keeps_the_earlier_bundle_whole(tmp_path, monkeypatch):
    store = BundleStore(str(tmp_path))
    first = store.save_files("race", {"bundle.json": b"first"})

    def full(path, data):
        path.touch()
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", full)
    assert store.save_files("race", {"bundle.json": b"second"}) == first
    assert store.save_files("other", {"bundle.json": b""}) is None
    store.keep_only({"other"})
    assert (Path(first) / "bundle.json").read_bytes() == b"first"
    assert sorted(path.name for path in Path(first).parent.iterdir()) == [".ptxstress-out", "race"]
    assert "No space left on device" in store.problem
