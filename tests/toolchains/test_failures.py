from ptxstress.toolchains.failures import download_failed
from ptxstress.toolchains.specs import Release


def test_a_full_disk_is_named_and_not_blamed_on_the_connection(tmp_path, monkeypatch):
    monkeypatch.setenv("PTXSTRESS_CACHE", str(tmp_path))
    pip_says = "ChunkedEncodingError: Connection broken: OSError(28, 'No space left on device')"
    message = str(download_failed(Release("llvmlite", "0.36.0"), "the package index", pip_says))
    assert f"no space is left in {tmp_path}" in message
    assert "Connection" not in message
