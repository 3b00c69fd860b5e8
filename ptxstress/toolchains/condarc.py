"""The user's conda settings that bear on a download: mirror, certificates and proxies."""

import os
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ptxstress.inputs.text import decode
from ptxstress.model.errors import ToolchainError

CHANNEL = "conda-forge"

_NAMES = (".condarc", "condarc", ".mambarc")
_OFF = ("false", "no", "off", "0")
_SYSTEM_STORE = ("true", "yes", "on", "1", "truststore", "<system>")


@dataclass(frozen=True)
class CondaSettings:
    """How to reach conda-forge."""

    channels: tuple[str, ...]
    """The channel's name, or the URLs of the user's mirrors of it, in the order to try them."""
    verify: bool
    environment: dict[str, str]
    """Variables that pass the certificate store and the proxies to the HTTP client."""
    proxies: dict[str, str]
    """The proxies for single hosts, by ``scheme://host``. An empty value means no proxy."""


def read() -> CondaSettings:
    """Merge conda's settings files and variables, in conda's order of precedence."""
    settings: dict[str, Any] = {}
    for layer in (*map(_parse, _files()), _variables()):
        for key, value in layer.items():
            earlier = settings.get(key)
            if isinstance(earlier, dict) and isinstance(value, dict):
                value = earlier | value
            elif isinstance(earlier, list) and isinstance(value, list):
                value = value + earlier
            settings[key] = value
    verify = str(settings.get("ssl_verify", True))
    environment = _certificates(verify)
    for scheme in ("http", "https"):
        for proxy in _lookup(settings, "proxy_servers", scheme):
            environment[f"{scheme}_proxy"] = environment[f"{scheme.upper()}_PROXY"] = proxy
    table = settings.get("proxy_servers")
    pairs = table.items() if isinstance(table, dict) else ()
    proxies = {str(key).rstrip("/"): _text(proxy) for key, proxy in pairs if "://" in str(key)}
    return CondaSettings(_channels(settings), verify.lower() not in _OFF, environment, proxies)


def _channels(settings: dict[str, Any]) -> tuple[str, ...]:
    for key in ("mirrored_channels", "custom_multichannels"):
        if mirrors := _lookup(settings, key, CHANNEL):
            return mirrors
    listed = settings.get("channels")
    urls = (url for url in map(_text, listed if isinstance(listed, list) else ()) if "://" in url)
    if mirrors := tuple(url for url in urls if url.rstrip("/").endswith(f"/{CHANNEL}")):
        return mirrors
    base, *_ = *_lookup(settings, "custom_channels", CHANNEL), _text(settings.get("channel_alias"))
    return (f"{base.rstrip('/')}/{CHANNEL}" if base else CHANNEL,)


def _certificates(verify: str) -> dict[str, str]:
    if verify.lower() not in _OFF + _SYSTEM_STORE:
        store = Path(_text(verify)).expanduser()
        if not store.exists():
            raise ToolchainError(f"conda's ssl_verify setting names {store}, which does not exist.")
    elif bundle := os.environ.get("REQUESTS_CA_BUNDLE") or os.environ.get("CURL_CA_BUNDLE"):
        store = Path(bundle)
    else:
        return {}
    return {"SSL_CERT_DIR" if store.is_dir() else "SSL_CERT_FILE": str(store)}


def _lookup(settings: dict[str, Any], key: str, name: str) -> tuple[str, ...]:
    """The text, or the list of texts, at ``settings[key][name]``."""
    table = settings.get(key)
    value = table.get(name) if isinstance(table, dict) else None
    return tuple(filter(None, map(_text, value if isinstance(value, list) else [value])))


def _text(value: object) -> str:
    return os.path.expandvars(value.strip()) if isinstance(value, str) else ""


def _files() -> Iterator[Path]:
    """The settings files that exist, the lowest precedence first."""
    folders = ["/etc/conda", "/var/lib/conda", "$CONDA_ROOT", "$MAMBA_ROOT_PREFIX"]
    if executable := os.environ.get("CONDA_EXE"):
        folders.append(str(Path(executable).parent.parent))
    folders += ["$XDG_CONFIG_HOME/conda", "~/.config/conda", "~/.conda", "~", "$CONDA_PREFIX"]
    paths: list[Path] = []
    for folder in filter(_text, folders):  # an empty variable must not mean the current folder
        with suppress(OSError, RuntimeError):  # not ours to read, or there is no home folder
            place = Path(_text(folder)).expanduser()
            paths += [place / name for name in _NAMES] + sorted(place.glob("condarc.d/*.y*ml"))
    paths += [Path(os.environ.get(name, "")).expanduser() for name in ("CONDARC", "MAMBARC")]
    return (path for path in paths if os.access(path, os.R_OK) and path.is_file())


def _parse(path: Path) -> dict[str, Any]:
    import yaml

    try:
        settings = yaml.safe_load(decode(path.read_bytes())) or {}
    except yaml.YAMLError:
        settings = None
    if not isinstance(settings, dict):
        raise ToolchainError(f"The conda settings in {path} are not a valid YAML mapping.")
    return {key: value for key, value in settings.items() if value is not None}


def _variables() -> dict[str, Any]:
    settings: dict[str, Any] = {}
    for prefix in ("MAMBA", "CONDA"):
        for key in ("channel_alias", "ssl_verify", "channels"):
            if value := os.environ.get(f"{prefix}_{key.upper()}"):
                settings[key] = value.split(",") if key == "channels" else value
    return settings
