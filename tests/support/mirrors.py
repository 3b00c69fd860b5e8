"""A conda channel and a package index with tiny packages, served on loopback."""

import hashlib
import http.server
import io
import json
import platform
import ssl
import subprocess
import tarfile
import threading
import zipfile
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

SUBDIR = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[platform.machine()]
PLACEHOLDER = "/placeholder/for/the/prefix"


def write_channel(folder, library, versions):
    """Lay out ``folder/conda-forge`` with a libllvm package of each version."""
    packages = {}
    for name in (SUBDIR, "noarch"):
        (folder / "conda-forge" / name).mkdir(parents=True)
    for version in versions:
        major = version.partition(".")[0]
        index = {"name": f"libllvm{major}", "version": version, "build": "0", "build_number": 0}
        index |= {"depends": [], "subdir": SUBDIR, "timestamp": 1}
        files = {
            f"lib/libLLVM-{major}.so": library + version.encode(),
            "where": PLACEHOLDER.encode(),
        }
        paths = [{"_path": name, "path_type": "hardlink"} for name in files]
        paths[1] |= {"prefix_placeholder": PLACEHOLDER, "file_mode": "text"}
        files["info/index.json"] = json.dumps(index).encode()
        files["info/paths.json"] = json.dumps({"paths_version": 1, "paths": paths}).encode()
        archive = folder / "conda-forge" / SUBDIR / f"libllvm{major}-{version}-0.tar.bz2"
        with tarfile.open(archive, "w:bz2") as tar:
            for name, data in files.items():
                member = tarfile.TarInfo(name)
                member.size = len(data)
                tar.addfile(member, io.BytesIO(data))
        data = archive.read_bytes()
        packages[archive.name] = index | {
            "size": len(data),
            "sha256": hashlib.sha256(data).hexdigest(),
        }
    for name, listed in ((SUBDIR, packages), ("noarch", {})):
        repodata = {"info": {"subdir": name}, "packages": listed, "packages.conda": {}}
        (folder / "conda-forge" / name / "repodata.json").write_text(json.dumps(repodata))


def write_index(folder, library, pythons):
    """Lay out ``folder/simple`` with a wheel of llvmlite for each version and Python tag."""
    project = folder / "simple" / "llvmlite"
    project.mkdir(parents=True)
    for version, python in pythons.items():
        tag = f"{python}-{python}-linux_{platform.machine()}"
        info = f"llvmlite-{version}.dist-info"
        with zipfile.ZipFile(project / f"llvmlite-{version}-{tag}.whl", "w") as wheel:
            wheel.writestr("llvmlite/__init__.py", "")
            wheel.writestr("llvmlite/binding/libllvmlite.so", library)
            wheel.writestr(f"{info}/WHEEL", f"Wheel-Version: 1.0\nTag: {tag}\n")
            wheel.writestr(
                f"{info}/METADATA", f"Metadata-Version: 2.1\nName: llvmlite\nVersion: {version}\n"
            )


def write_certificates(folder):
    """Make an authority, and a certificate for 127.0.0.1 that it signed; give the authority's."""
    common = ["openssl", "req", "-x509", "-nodes", "-days", "2", "-newkey", "ec"]
    common += ["-pkeyopt", "ec_paramgen_curve:prime256v1"]
    authority = ["-subj", "/CN=test authority", "-keyout", "ca.key", "-out", "ca.pem"]
    server = ["-subj", "/CN=test mirror", "-keyout", "server.key", "-out", "server.pem"]
    server += ["-CA", "ca.pem", "-CAkey", "ca.key", "-addext", "subjectAltName=IP:127.0.0.1"]
    server += ["-addext", "basicConstraints=critical,CA:FALSE"]
    for arguments in (authority, server):
        subprocess.run(common + arguments, cwd=folder, check=True, capture_output=True)
    return folder / "ca.pem"


class _Handler(http.server.SimpleHTTPRequestHandler):
    def send_head(self):
        self.path = urlsplit(self.path).path  # as a proxy, it is asked for a whole URL
        exists = Path(self.translate_path(self.path)).exists()
        if status := self.server.status or (not exists and self.server.status_if_missing):
            return self.send_error(status)
        return super().send_head()

    def copyfile(self, source, target):
        if self.server.cuts and self.path.endswith(".tar.bz2"):
            self.server.cuts -= 1
            return target.write(source.read(100))
        return super().copyfile(source, target)

    def do_GET(self):
        if self.path.endswith((".tar.bz2", ".whl")) and "repodata" not in self.path:
            self.server.downloads.append(self.path.rpartition("/")[2])
            self.server.download_started.set()
            self.server.may_send.wait()
        super().do_GET()

    def log_message(self, *_):
        pass


class _Server(http.server.ThreadingHTTPServer):
    def handle_error(self, *_):
        """Tests kill clients on purpose."""


@contextmanager
def serve(folder, certificates=None):
    """Serve ``folder``. Clearing ``may_send`` holds back downloads of packages."""
    with _Server(("127.0.0.1", 0), partial(_Handler, directory=str(folder))) as server:
        if certificates:
            context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            context.load_cert_chain(certificates / "server.pem", certificates / "server.key")
            server.socket = context.wrap_socket(server.socket, server_side=True)
        server.url = f"{'https' if certificates else 'http'}://127.0.0.1:{server.server_port}"
        server.downloads, server.status, server.status_if_missing, server.cuts = [], None, 404, 0
        server.download_started, server.may_send = threading.Event(), threading.Event()
        server.may_send.set()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.may_send.set()
            server.shutdown()
