"""A local server with as much of the Hub's API as `huggingface_hub` and `datasets` use.

It serves one repo, on loopback. It has the awkward behaviours that the clients' source says the Hub
may have: `siblings` is truncated, listings are paginated, `.gitignore` drops files without an
error, and a read-only token is accepted until the first request that writes.
"""

import base64
import hashlib
import json
import os
import re
from contextlib import contextmanager
from fnmatch import fnmatch
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import RLock, Thread
from typing import NamedTuple
from urllib.parse import parse_qs, unquote, urlencode, urlsplit

REPO_ID = "someone/corpus"
WRITE_TOKEN = "hf_stand_in"
READ_TOKEN = "hf_only_reads"
MAX_SIBLINGS = 30
PAGE_SIZE = 40
MAX_OPERATIONS = 100


class Failure(NamedTuple):
    """An error response for `StandInHub.intercept` to return."""

    status: int
    content: bytes | dict = b"<html>An error page</html>"
    headers: dict = {"Retry-After": 0}


def git_blob_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def is_lfs_file(name):
    return bool(re.search(r"\.(parquet|arrow|whl)$|\.zarr/\w+/\d", name))


def intercept_nothing(method, path):
    return None


def configure_client(environment):
    """Point a new process at the stand-in. `huggingface_hub` reads the endpoint only at import."""
    os.environ.update(environment)
    from huggingface_hub import constants

    assert environment["HF_ENDPOINT"] == constants.ENDPOINT


class StandInHub(ThreadingHTTPServer):
    """The repo's state, which tests read and set directly, and hooks that inject failures."""

    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.lock = RLock()
        self.reset()

    def reset(self):
        self.exists = False
        self.private = False
        self.branches = {"main": {}}  # the files of each branch, by name
        self.snapshots = {}  # the files at each commit id
        self.blobs = {}  # the content of LFS files, by SHA-256
        self.uploads = []  # the SHA-256 of each LFS upload
        self.history = []  # the files after each commit
        # This sees each request first. It may return a status or a `Failure` to reply with.
        self.intercept = intercept_nothing
        # If this is false, a commit is applied and then the connection breaks.
        self.answers_commits = True
        # A commit silently skips the files for which this returns true.
        self.skips_file = lambda name: False

    @property
    def files(self):
        return self.branches["main"]

    @files.setter
    def files(self, files):
        self.branches["main"] = files
        self.exists = True

    def snapshot(self, revision):
        """Return the commit id that a branch or a commit id refers to, and its files."""
        with self.lock:
            if revision in self.branches:
                files = dict(self.branches[revision])
                hashes = sorted((name, hash(content)) for name, content in files.items())
                revision = git_blob_id(repr(hashes).encode())
                self.snapshots[revision] = files
            return revision, self.snapshots[revision]


@contextmanager
def serving(home):
    """Run a stand-in. Its `env` holds the variables that point a client at it."""
    with StandInHub() as server:
        server.env = {
            "HF_ENDPOINT": server.url,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_DATASETS_CACHE": str(home / "datasets"),
            "HF_TOKEN": WRITE_TOKEN,
            "HF_HUB_DISABLE_XET": "1",
            # pip then builds a recipe's wheels with the installed setuptools, and fetches nothing.
            "PIP_NO_INDEX": "1",
            "PIP_NO_BUILD_ISOLATION": "0",  # pip reads this one inverted
        }
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        """Send bytes or JSON. An underscore in the name of a header stands for a hyphen."""
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def not_found(self, kind="Entry", **headers):
        self.reply({"error": "not found"}, 404, X_Error_Code=f"{kind}NotFound", **headers)

    def route(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub = self.server
        url = urlsplit(self.path)
        self.query = {key: values[0] for key, values in parse_qs(url.query).items()}
        if failure := hub.intercept(self.command, unquote(url.path)):
            if not isinstance(failure, Failure):
                failure = Failure(failure)
            return self.reply(failure.content, failure.status, **failure.headers)
        api = f"/api/datasets/{REPO_ID}"
        revision = "(?P<revision>[^/]+)"
        write_routes = {
            "/api/repos/create": self.create,
            f"{api}/branch/([^/]+)": self.branch,
            f"{api}/preupload/{revision}": self.preupload,
            f"{api}/commit/{revision}": self.commit,
            rf"/datasets/{REPO_ID}\.git/info/lfs/objects/batch": self.lfs_batch,
        }
        other_routes = {
            "/api/validate-yaml": lambda: self.reply({}),
            r"/blobs/(\w+)": self.upload,
            api: lambda: self.info("main"),
            f"{api}/revision/{revision}": self.info,
            f"{api}/commits/{revision}": self.commits,
            f"{api}/tree/{revision}/?(.*)": self.tree,
            f"{api}/paths-info/{revision}": self.paths_info,
            f"/datasets/{REPO_ID}/resolve/{revision}/(.+)": self.resolve,
        }
        can_write = self.headers["Authorization"] == f"Bearer {WRITE_TOKEN}"
        for pattern, handler in (write_routes | other_routes).items():
            match = re.fullmatch(pattern, url.path)
            if not match:
                continue
            if pattern in write_routes and not can_write:
                return self.reply({"error": "Forbidden: this token only reads"}, 403)
            if not hub.exists and url.path.startswith(api):
                return self.not_found("Repo")
            requested_revision = unquote(match.groupdict().get("revision", "main"))
            if requested_revision not in hub.branches | hub.snapshots:
                return self.not_found("Revision")
            return handler(*map(unquote, match.groups()))
        return self.not_found()

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self):
        hub = self.server
        request = json.loads(self.body)
        if not hub.exists:
            hub.private = request.get("private") or request.get("visibility") == "private"
        status = 409 if hub.exists else 200
        hub.exists = True
        self.reply({"url": f"{hub.url}/datasets/{REPO_ID}"}, status)

    def branch(self, name):
        hub = self.server
        status = 409 if name in hub.branches else 200
        hub.branches.setdefault(name, dict(hub.files))
        self.reply({}, status)

    def preupload(self, revision):
        _, files = self.server.snapshot(revision)
        ignored = files.get(".gitignore", b"").decode().split()
        answers = []
        for name in (file["path"] for file in json.loads(self.body)["files"]):
            answer = {
                "path": name,
                "uploadMode": "lfs" if is_lfs_file(name) else "regular",
                "shouldIgnore": any(fnmatch(name, pattern) for pattern in ignored),
            }
            if name in files:  # the client leaves a file that has not changed out of its commit
                entry = self.entry(name, files[name])
                answer["oid"] = entry.get("lfs", entry)["oid"]
            answers.append(answer)
        self.reply({"files": answers})

    def lfs_batch(self):
        objects = json.loads(self.body)["objects"]
        for blob in objects:
            if blob["oid"] not in self.server.blobs:
                blob["actions"] = {"upload": {"href": f"{self.server.url}/blobs/{blob['oid']}"}}
        self.reply({"transfer": "basic", "objects": objects})

    def upload(self, oid):
        self.server.blobs[hashlib.sha256(self.body).hexdigest()] = self.body
        self.server.uploads.append(oid)
        self.reply({})

    def commit(self, branch):
        hub = self.server
        header, *operations = map(json.loads, self.body.splitlines())
        if len(operations) > MAX_OPERATIONS:
            return self.reply({"error": "too many operations"}, 413)
        with hub.lock:
            head, files = hub.snapshot(branch)
            if header["value"].get("parentCommit", head) != head:
                return self.reply({"error": "a commit has happened since"}, 412)
            files = dict(files)
            for operation in operations:
                kind = operation["key"]
                value = operation["value"]
                if hub.skips_file(value["path"]):
                    continue
                if kind == "lfsFile":
                    files[value["path"]] = hub.blobs[value["oid"]]
                elif kind == "file":
                    files[value["path"]] = base64.b64decode(value["content"])
                elif value["path"] in files:  # a deletion
                    del files[value["path"]]
                else:
                    return self.not_found()
            hub.branches[branch] = files
            hub.history.append(dict(files))
            head, _ = hub.snapshot(branch)
        if not hub.answers_commits:
            return None
        url = f"{hub.url}/datasets/{REPO_ID}/commit/{head}"
        return self.reply({"commitUrl": url, "commitOid": head})

    def info(self, revision):
        head, files = self.server.snapshot(revision)
        siblings = [{"rfilename": name} for name in sorted(files, key=str.lower)[:MAX_SIBLINGS]]
        self.reply(
            {"id": REPO_ID, "sha": head, "private": self.server.private, "siblings": siblings}
        )

    def commits(self, revision):
        details = {"authors": [], "date": "2025-01-01T00:00:00.000Z", "title": "", "message": ""}
        self.reply([{"id": self.server.snapshot(revision)[0], **details}])

    def entry(self, name, content):
        entry = {"type": "file", "path": name, "size": len(content), "oid": git_blob_id(content)}
        if is_lfs_file(name):
            digest = hashlib.sha256(content).hexdigest()
            entry["lfs"] = {"oid": digest, "size": len(content), "pointerSize": 130}
        return entry

    def entries(self, revision):
        _, files = self.server.snapshot(revision)
        folders = {name[: slash.start()] for name in files for slash in re.finditer("/", name)}
        return [
            *(
                {"type": "directory", "path": name, "oid": git_blob_id(b"")}
                for name in sorted(folders)
            ),
            *(self.entry(name, files[name]) for name in sorted(files, key=str.lower)),
        ]

    def tree(self, revision, folder):
        recursive = self.query.get("recursive", "").lower() == "true"
        prefix = re.escape(f"{folder}/") if folder else ""
        pattern = prefix + (".+" if recursive else "[^/]+")
        entries = [
            entry for entry in self.entries(revision) if re.fullmatch(pattern, entry["path"])
        ]
        if folder and not entries:
            return self.not_found()
        start = int(self.query.get("cursor", 0))
        stop = start + PAGE_SIZE
        headers = {}
        if stop < len(entries):
            next_query = urlencode(self.query | {"cursor": stop})
            next_page = f"{self.server.url}{urlsplit(self.path).path}?{next_query}"
            headers["Link"] = f'<{next_page}>; rel="next"'
        return self.reply(entries[start:stop], **headers)

    def paths_info(self, revision):
        paths = parse_qs(self.body.decode())["paths"]
        self.reply([entry for entry in self.entries(revision) if entry["path"] in paths])

    def resolve(self, revision, name):
        head, files = self.server.snapshot(revision)
        if name not in files:
            return self.not_found(X_Repo_Commit=head)
        content = files[name]
        headers = {"ETag": f'"{git_blob_id(content)}"', "X_Repo_Commit": head}
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.reply(content[int(span[1]) : int(span[2]) + 1], 206, **headers)
        return self.reply(content, **headers)
