"""The commits that put a Zarr store into a repo.

Zarr reads a missing chunk as zeros, and does not open a store with no metadata. So the metadata
leaves in the first commit, and lands in the last.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

from datasets.utils import tqdm

from synthsets.export.zarr_layout import HubZarrLayout
from synthsets.hub.card_headers import open_with_stores
from synthsets.hub.existing_files import list_implied_config
from synthsets.hub.repo import Repo
from synthsets.hub.target import Target
from synthsets.loading.manifest import Part

CHUNKS_PER_COMMIT = 90  # the Hub advises under 100 files
INDEXES = (".zgroup", ".zmetadata")


def telling_files(layout: HubZarrLayout) -> list[str]:
    """A repo that takes these takes the whole store."""
    return [*layout.opening_files(), *layout.shards([layout.rows[:1]])[0].files]


def is_due(repo: Repo, layout: HubZarrLayout, overwrite: bool) -> bool:
    """Whether the repo lacks any of this store. Refuses to replace other rows unasked."""
    held = repo.manifest.parts.get(layout.location)
    is_same = held is not None and held.fingerprint == layout.fingerprint
    if held and is_same and held.complete and repo.files.keys() >= set(held.files):
        return False
    if held and not is_same and not overwrite:
        raise held.conflict(layout.options, repo.id)
    repo.require_ours([name for name in repo.files if name.startswith(f"{layout.location}/")])
    # With no list, `datasets` would take a store named `train_…` for the repo's training split.
    list_implied_config(repo, [], overwrite)
    return True


def upload(target: Target, layout: HubZarrLayout, built: Part, staging: Path, repo: Repo) -> None:
    if not is_due(repo, layout, target.overwrite):
        return
    manifest, store = repo.manifest, layout.location
    manifest.unlist(store)
    manifest.parts[store] = replace(built, metadata={}, complete=False)
    chunks = dict.fromkeys(manifest.parts[store].files)
    manifest.unlisted = [name for name in manifest.unlisted if name not in chunks]
    stale = [name for name in manifest.unlisted if name.startswith(f"{store}/")]
    changes = stale + [name for name in chunks if not repo.holds(name, staging / name)]
    open_with_stores(repo)
    total = len(stale) + len(chunks)
    with tqdm(desc=store, total=total, initial=total - len(changes), unit=" chunks") as progress:
        for start in range(0, len(changes), CHUNKS_PER_COMMIT):
            batch = changes[start : start + CHUNKS_PER_COMMIT]
            manifest.unlisted = sorted(set(manifest.unlisted).difference(batch))
            added = {name: staging / name for name in batch if name in chunks}
            repo.commit(f"{'Upload' if added else 'Remove old'} chunks of {store}", added)
            progress.update(len(batch))
    # Made anew, since the staged index may list arrays that a user has added there.
    documents = layout.opening_files()
    digests = {
        name: None if name.endswith(INDEXES) else hashlib.sha256(content).hexdigest()
        for name, content in documents.items()
    }
    manifest.parts[store] = replace(built, metadata=digests)
    open_with_stores(repo)
    target.commit_with_source(repo, f"Add {store}", documents)
