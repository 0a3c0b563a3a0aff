import hashlib
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download

from errata.adapters.models.catalogue import Published
from errata.errors import StartupError

REVISION = "1" * 40
MODEL = Published("model-1", "maker/model", REVISION, {"weights.bin": hashlib.sha256(b"weights").hexdigest()})


@pytest.fixture
def hub(monkeypatch):
    """A model hub on loopback, which has `hub.content` at the pinned revision and nothing else."""
    hub = SimpleNamespace(content=b"weights", requests=0)

    class Handler(BaseHTTPRequestHandler):
        def do_HEAD(self):
            hub.requests += 1
            self.send_response(200 if self.path == f"/maker/model/resolve/{REVISION}/weights.bin" else 404)
            self.send_header("X-Repo-Commit", REVISION)
            self.send_header("ETag", '"tag"')
            self.send_header("Content-Length", str(len(hub.content)))
            self.end_headers()

        def do_GET(self):
            self.do_HEAD()
            self.wfile.write(hub.content)

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}"
        for name in ("HUGGINGFACE_CO_URL_TEMPLATE", "ENDPOINT"):  # what HF_ENDPOINT sets, on import
            monkeypatch.setattr(constants, name, getattr(constants, name).replace(constants.ENDPOINT, url))
        if hasattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE"):  # before 1.0 it keeps a copy
            monkeypatch.setattr(file_download, "HUGGINGFACE_CO_URL_TEMPLATE", constants.HUGGINGFACE_CO_URL_TEMPLATE)
        yield hub
        server.shutdown()


def test_a_file_is_downloaded_once(hub, tmp_path):
    MODEL.folder(tmp_path)
    hub.requests = 0
    assert (MODEL.folder(tmp_path) / "weights.bin").read_bytes() == b"weights"
    assert hub.requests == 0


def test_a_file_with_another_digest_is_not_kept(hub, tmp_path):
    hub.content = b"something else"
    with pytest.raises(StartupError, match="not the expected one"):
        MODEL.folder(tmp_path)
    hub.content = b"weights"
    assert (MODEL.folder(tmp_path) / "weights.bin").read_bytes() == b"weights"


def test_a_folder_that_cannot_be_written_is_named(hub, tmp_path):
    (tmp_path / "file").touch()
    with pytest.raises(StartupError, match=r"Cannot keep models in .*file"):
        MODEL.folder(tmp_path / "file")
