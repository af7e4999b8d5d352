"""As much of the Hub's HTTP interface as `huggingface_hub` and `datasets` use, for one repo.

It is as unkind as their source says that the Hub may be: `siblings` is cut short, listings come in
pages, `.gitignore` drops files without an error, and a token that only reads gets as far as a
commit's first request.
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
WRITE_TOKEN, READ_TOKEN = "hf_stand_in", "hf_only_reads"
SIBLINGS, PAGE, MAX_OPERATIONS = 30, 40, 100


class Failure(NamedTuple):
    status: int
    content: bytes | dict = b"<html>An error page</html>"
    headers: dict = {"Retry-After": 0}


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


def is_large(name):
    return bool(re.search(r"\.(parquet|arrow|whl)$|\.zarr/\w+/\d", name))


def enter(environment):
    """Starts a client's process. The endpoint is read once, as `huggingface_hub` is imported."""
    os.environ.update(environment)
    from huggingface_hub import constants

    assert environment["HF_ENDPOINT"] == constants.ENDPOINT


class StandInHub(ThreadingHTTPServer):
    request_queue_size = 64

    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url, self.lock = f"http://127.0.0.1:{self.server_port}", RLock()
        self.reset()

    def reset(self):
        self.branches, self.snapshots, self.blobs = {"main": {}}, {}, {}
        self.uploads, self.history = [], []  # the files after each commit
        self.exists = self.private = False
        self.intercept = lambda method, path: None  # may return a status or a `Failure`
        self.answer_commit = lambda: True  # if not, a commit lands and the connection breaks
        self.loses = lambda name: False

    @property
    def files(self):
        return self.branches["main"]

    @files.setter
    def files(self, files):
        self.branches["main"], self.exists = files, True

    def at(self, revision):
        """The commit that a branch or a hash names, and its files."""
        with self.lock:
            if revision in self.branches:
                files = dict(self.branches[revision])
                revision = git_id(repr(sorted((n, hash(c)) for n, c in files.items())).encode())
                self.snapshots[revision] = files
            return revision, self.snapshots[revision]


@contextmanager
def serving(home):
    """A stand-in, whose `env` points a client at it."""
    with StandInHub() as server:
        server.env = {
            "HF_ENDPOINT": server.url,
            "HF_HOME": str(home),
            "HF_HUB_CACHE": str(home / "hub"),
            "HF_DATASETS_CACHE": str(home / "datasets"),
            "HF_TOKEN": WRITE_TOKEN,
            "HF_HUB_DISABLE_XET": "1",
        }
        Thread(target=server.serve_forever, daemon=True).start()
        yield server
        server.shutdown()


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def reply(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in (headers | {"Content_Length": len(body)}).items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def not_found(self, what="Entry", **headers):
        self.reply({"error": "not found"}, 404, X_Error_Code=f"{what}NotFound", **headers)

    def route(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        hub, url = self.server, urlsplit(self.path)
        self.query = {key: values[0] for key, values in parse_qs(url.query).items()}
        if failure := hub.intercept(self.command, unquote(url.path)):
            failure = failure if isinstance(failure, Failure) else Failure(failure)
            return self.reply(failure.content, failure.status, **failure.headers)
        api, revision = f"/api/datasets/{REPO_ID}", "(?P<revision>[^/]+)"
        writes = {
            "/api/repos/create": self.create,
            f"{api}/branch/([^/]+)": self.branch,
            f"{api}/preupload/{revision}": self.preupload,
            f"{api}/commit/{revision}": self.commit,
            rf"/datasets/{REPO_ID}\.git/info/lfs/objects/batch": self.batch,
        }
        others = {
            "/api/validate-yaml": lambda: self.reply({}),
            r"/blobs/(\w+)": self.upload,
            api: lambda: self.info("main"),
            f"{api}/revision/{revision}": self.info,
            f"{api}/commits/{revision}": self.commits,
            f"{api}/tree/{revision}/?(.*)": self.tree,
            f"{api}/paths-info/{revision}": self.paths_info,
            f"/datasets/{REPO_ID}/resolve/{revision}/(.+)": self.resolve,
        }
        for pattern, handler in (writes | others).items():
            if match := re.fullmatch(pattern, url.path):
                if pattern in writes and self.headers["Authorization"] != f"Bearer {WRITE_TOKEN}":
                    return self.reply({"error": "Forbidden: this token only reads"}, 403)
                if not hub.exists and url.path.startswith(api):
                    return self.not_found("Repo")
                named = unquote(match.groupdict().get("revision", "main"))
                if named not in hub.branches | hub.snapshots:
                    return self.not_found("Revision")
                return handler(*map(unquote, match.groups()))
        return self.not_found()

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self):
        hub, request = self.server, json.loads(self.body)
        if not hub.exists:
            hub.private = request.get("private") or request.get("visibility") == "private"
        status, hub.exists = 409 if hub.exists else 200, True
        self.reply({"url": f"{hub.url}/datasets/{REPO_ID}"}, status)

    def branch(self, name):
        hub = self.server
        status = 409 if name in hub.branches else 200
        hub.branches.setdefault(name, dict(hub.files))
        self.reply({}, status)

    def preupload(self, revision):
        _, files = self.server.at(revision)
        ignored = files.get(".gitignore", b"").decode().split()
        answers = []
        for name in (file["path"] for file in json.loads(self.body)["files"]):
            answer = {
                "path": name,
                "uploadMode": "lfs" if is_large(name) else "regular",
                "shouldIgnore": any(fnmatch(name, pattern) for pattern in ignored),
            }
            if name in files:  # the client leaves a file that has not changed out of its commit
                entry = self.entry(name, files[name])
                answer["oid"] = entry.get("lfs", entry)["oid"]
            answers.append(answer)
        self.reply({"files": answers})

    def batch(self):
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
            head, files = hub.at(branch)
            if header["value"].get("parentCommit", head) != head:
                return self.reply({"error": "a commit has happened since"}, 412)
            files = dict(files)
            for kind, value in ((line["key"], line["value"]) for line in operations):
                if hub.loses(value["path"]):
                    continue
                if kind == "lfsFile":
                    files[value["path"]] = hub.blobs[value["oid"]]
                elif kind == "file":
                    files[value["path"]] = base64.b64decode(value["content"])
                elif files.pop(value["path"], None) is None:
                    return self.not_found()
            hub.branches[branch] = files
            hub.history.append(dict(files))
            head, _ = hub.at(branch)
        url = f"{hub.url}/datasets/{REPO_ID}/commit/{head}"
        return self.reply({"commitUrl": url, "commitOid": head}) if hub.answer_commit() else None

    def info(self, revision):
        head, files = self.server.at(revision)
        siblings = [{"rfilename": name} for name in sorted(files, key=str.lower)[:SIBLINGS]]
        self.reply(
            {"id": REPO_ID, "sha": head, "private": self.server.private, "siblings": siblings}
        )

    def commits(self, revision):
        details = {"authors": [], "date": "2025-01-01T00:00:00.000Z", "title": "", "message": ""}
        self.reply([{"id": self.server.at(revision)[0], **details}])

    def entry(self, name, content):
        entry = {"type": "file", "path": name, "size": len(content), "oid": git_id(content)}
        if is_large(name):
            digest = hashlib.sha256(content).hexdigest()
            entry["lfs"] = {"oid": digest, "size": len(content), "pointerSize": 130}
        return entry

    def entries(self, revision):
        _, files = self.server.at(revision)
        folders = {name[: slash.start()] for name in files for slash in re.finditer("/", name)}
        return [
            *({"type": "directory", "path": name, "oid": git_id(b"")} for name in sorted(folders)),
            *(self.entry(name, files[name]) for name in sorted(files, key=str.lower)),
        ]

    def tree(self, revision, folder):
        recursive = self.query.get("recursive", "").lower() == "true"
        inside = re.escape(f"{folder}/" if folder else "") + (".+" if recursive else "[^/]+")
        entries = [entry for entry in self.entries(revision) if re.fullmatch(inside, entry["path"])]
        if folder and not entries:
            return self.not_found()
        end = int(self.query.get("cursor", 0)) + PAGE
        rest = (
            f"{self.server.url}{urlsplit(self.path).path}?{urlencode(self.query | {'cursor': end})}"
        )
        link = {"Link": f'<{rest}>; rel="next"'} if end < len(entries) else {}
        return self.reply(entries[end - PAGE : end], **link)

    def paths_info(self, revision):
        paths = parse_qs(self.body.decode())["paths"]
        self.reply([entry for entry in self.entries(revision) if entry["path"] in paths])

    def resolve(self, revision, name):
        head, files = self.server.at(revision)
        if name not in files:
            return self.not_found(X_Repo_Commit=head)
        content = files[name]
        headers = {"ETag": f'"{git_id(content)}"', "X_Repo_Commit": head}
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.reply(content[int(span[1]) : int(span[2]) + 1], 206, **headers)
        return self.reply(content, **headers)
