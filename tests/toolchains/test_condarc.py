import pytest

from ptxstress.model.errors import ToolchainError
from ptxstress.toolchains import condarc

MIRROR = "https://mirror.example/conda"


def test_with_no_settings_the_channel_is_only_named(home):
    assert condarc.read() == condarc.CondaSettings(("conda-forge",), True, {}, {})


@pytest.mark.parametrize(
    "settings",
    [
        f"channel_alias: {MIRROR}/",
        f"channel_alias: https://other.example\ncustom_channels:\n  conda-forge: {MIRROR}",
        f"channels: [defaults, '{MIRROR}/conda-forge']",
        f"custom_multichannels:\n  conda-forge:\n    - {MIRROR}/conda-forge",
        f"mirrored_channels:\n  conda-forge: [{MIRROR}/conda-forge]",
        "channel_alias: https://${SITE}/conda\nchannels: 3\ncustom_channels: []",
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_each_way_to_name_a_mirror(home, monkeypatch, settings, encoding):
    monkeypatch.setenv("SITE", "mirror.example")
    (home / ".condarc").write_text(settings, encoding=encoding)
    assert condarc.read().channels == (f"{MIRROR}/conda-forge",)


def test_an_empty_variable_does_not_name_the_current_folder(home, monkeypatch):
    (project := home / "project").mkdir()
    (project / ".condarc").write_text("ssl_verify: no")
    monkeypatch.chdir(project)
    monkeypatch.setenv("CONDA_PREFIX", "")
    assert condarc.read() == condarc.CondaSettings(("conda-forge",), True, {}, {})


def test_precedence(home, monkeypatch):
    (home / ".condarc").write_text("channel_alias: https://home.example\nssl_verify: no")
    (home / "named").write_text("channel_alias: https://named.example")
    monkeypatch.setenv("CONDARC", str(home / "named"))
    assert condarc.read() == condarc.CondaSettings(
        ("https://named.example/conda-forge",), False, {}, {}
    )
    monkeypatch.setenv("CONDA_CHANNEL_ALIAS", MIRROR)
    assert condarc.read().channels == (f"{MIRROR}/conda-forge",)


def test_certificates_and_proxies_reach_the_client(home, monkeypatch):
    monkeypatch.setenv("REQUESTS_CA_BUNDLE", str(home / "bundle.pem"))
    (home / ".condarc").write_text("proxy_servers:\n  https: http://proxy.example:8080")
    environment = condarc.read().environment
    assert environment["SSL_CERT_FILE"] == str(home / "bundle.pem")
    assert environment["HTTPS_PROXY"] == "http://proxy.example:8080"


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ("a: [", r"\.condarc are not"),
        ("- a", r"\.condarc are not"),
        ("ssl_verify: ~/x", "not exist"),
    ],
)
def test_bad_settings_are_named(home, settings, cause):
    (home / ".condarc").write_text(settings)
    with pytest.raises(ToolchainError, match=cause):
        condarc.read()
