"""As much of the Hub's HTTP interface as `huggingface_hub` and `datasets` use, for one repo."""

import base64
import hashlib
import json
import re
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

REPO_ID = "someone/corpus"


def git_id(content):
    return hashlib.sha1(b"blob %d\0" % len(content) + content).hexdigest()


class StandInHub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.blobs, self.uploads = {}, {}, []
        self.exists = self.private = False
        self.intercept = lambda method, path: None  # may return a status to fail with

    @property
    def head(self):
        return git_id(repr(sorted(self.files.items())).encode())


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

    def not_found(self):
        self.reply(
            {"error": "not found"},
            404,
            X_Error_Code="EntryNotFound",
            X_Repo_Commit=self.server.head,
        )

    def route(self):
        self.body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        path = unquote(urlsplit(self.path).path)
        if status := self.server.intercept(self.command, path):
            return self.reply({"error": "injected failure"}, status)
        api = f"/api/datasets/{REPO_ID}"
        routes = {
            "/api/repos/create": self.create,
            "/api/validate-yaml": lambda: self.reply({}),
            f"{api}/preupload/main": self.preupload,
            f"{api}/commit/main": self.commit,
            rf"/datasets/{REPO_ID}\.git/info/lfs/objects/batch": self.batch,
            r"/blobs/(\w+)": self.upload,
            rf"{api}(?:/revision/\w+)?": self.info,
            rf"{api}/tree/\w+/?(.*)": self.tree,
            rf"{api}/paths-info/\w+": self.paths_info,
            rf"/datasets/{REPO_ID}/resolve/\w+/(.+)": self.resolve,
        }
        for pattern, handler in routes.items():
            if match := re.fullmatch(pattern, path):
                return handler(*match.groups())
        return self.not_found()

    do_GET = do_HEAD = do_POST = do_PUT = route

    def create(self):
        hub, request = self.server, json.loads(self.body)
        if not hub.exists:
            hub.private = request.get("private") or request.get("visibility") == "private"
        status, hub.exists = 409 if hub.exists else 200, True
        self.reply({"url": f"{hub.url}/datasets/{REPO_ID}"}, status)

    def preupload(self):
        paths = [file["path"] for file in json.loads(self.body)["files"]]
        modes = ["lfs" if path.endswith(".parquet") else "regular" for path in paths]
        files = [
            {"path": p, "uploadMode": m, "shouldIgnore": False}
            for p, m in zip(paths, modes, strict=True)
        ]
        self.reply({"files": files})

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

    def commit(self):
        hub = self.server
        header, *operations = map(json.loads, self.body.splitlines())
        if header["value"].get("parentCommit", hub.head) != hub.head:
            return self.reply({"error": "a commit has happened since"}, 412)
        for kind, value in ((line["key"], line["value"]) for line in operations):
            if kind == "deletedFile":
                del hub.files[value["path"]]
            elif kind == "lfsFile":
                hub.files[value["path"]] = hub.blobs[value["oid"]]
            else:
                hub.files[value["path"]] = base64.b64decode(value["content"])
        url = f"{hub.url}/datasets/{REPO_ID}/commit/{hub.head}"
        return self.reply({"commitUrl": url, "commitOid": hub.head})

    def info(self):
        hub = self.server
        siblings = [{"rfilename": name} for name in hub.files]
        self.reply({"id": REPO_ID, "sha": hub.head, "private": hub.private, "siblings": siblings})

    def entries(self):
        files = self.server.files
        folders = {name.rpartition("/")[0] for name in files} - {""}
        return [{"type": "directory", "path": name, "oid": git_id(b"")} for name in folders] + [
            {"type": "file", "path": name, "size": len(content), "oid": git_id(content)}
            for name, content in files.items()
        ]

    def tree(self, folder):
        everything = not folder and "recursive=true" in self.path.lower()
        entries = [
            e for e in self.entries() if everything or e["path"].rpartition("/")[0] == folder
        ]
        return self.reply(entries) if entries or not folder else self.not_found()

    def paths_info(self):
        paths = parse_qs(self.body.decode())["paths"]
        self.reply([entry for entry in self.entries() if entry["path"] in paths])

    def resolve(self, name):
        if name not in self.server.files:
            return self.not_found()
        content = self.server.files[name]
        headers = {"ETag": f'"{git_id(content)}"', "X_Repo_Commit": self.server.head}
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.reply(content[int(span[1]) : int(span[2]) + 1], 206, **headers)
        return self.reply(content, **headers)
