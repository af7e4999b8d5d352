"""Uploads a Zarr store, so that a reader can never open it with chunks missing.

Zarr reads a missing chunk as zeros or NaN, but does not open a store that has no metadata. So the
first commit deletes the store's old metadata, and the last one adds the new.
"""

import hashlib
from dataclasses import replace
from pathlib import Path

from datasets.utils import tqdm

from synthsets.export.zarr_layout import HubZarrLayout
from synthsets.hub.card_headers import set_stores_header
from synthsets.hub.existing_files import list_implicit_config
from synthsets.hub.repo import Repo
from synthsets.hub.target import Target
from synthsets.loading.manifest import Part

MAX_CHUNKS_PER_COMMIT = 90  # the Hub advises under 100 files
# Zarr rewrites these files when a user appends to a store, so they get no digest.
INDEX_NAMES = (".zgroup", ".zmetadata")


def sample_paths(layout: HubZarrLayout) -> list[str]:
    """Return one path of each kind in the store. A repo that accepts these accepts all of it."""
    (first_row_shard,) = layout.shards([layout.rows[:1]])
    return [*layout.document_files(), *first_row_shard.files]


def needs_upload(repo: Repo, layout: HubZarrLayout, overwrite: bool) -> bool:
    """Return whether the repo lacks any of this store, and if so prepare `repo.card` for it.

    Refuse to replace other rows unless `overwrite`.
    """
    existing = repo.manifest.parts.get(layout.location)
    if existing is not None:
        has_same_rows = layout.resume(existing, overwrite)
        if has_same_rows and existing.complete and repo.files.keys() >= set(existing.files):
            return False
        if not has_same_rows and not overwrite:
            raise existing.conflict_error(layout.options, repo.id)
    store_files = [name for name in repo.files if name.startswith(f"{layout.location}/")]
    repo.refuse_foreign_files(store_files)
    # With no configs listed, `datasets` would take a store named `train_…` for the training split.
    list_implicit_config(repo, overwrite)
    repo.card.disclaim_user_data(layout.builder)
    return True


def _upload_chunks(repo: Repo, store: str, part: Part, folder: Path) -> None:
    """Mark the store as incomplete, delete its stale chunks, and upload the missing ones."""
    manifest = repo.manifest
    manifest.unlist(store)
    manifest.parts[store] = replace(part, metadata={}, complete=False)
    chunks = dict.fromkeys(manifest.parts[store].files)  # an ordered set
    manifest.unlisted = [name for name in manifest.unlisted if name not in chunks]
    stale = [name for name in manifest.unlisted if name.startswith(f"{store}/")]
    missing = [name for name in chunks if not repo.has_content(name, folder / name)]
    changes = stale + missing
    set_stores_header(repo)
    total = len(stale) + len(chunks)
    with tqdm(desc=store, total=total, initial=total - len(changes), unit=" chunks") as progress:
        for start in range(0, len(changes), MAX_CHUNKS_PER_COMMIT):
            batch = changes[start : start + MAX_CHUNKS_PER_COMMIT]
            # The commit deletes the stale chunks that the manifest stops tracking here.
            manifest.unlisted = sorted(set(manifest.unlisted).difference(batch))
            added = {name: folder / name for name in batch if name in chunks}
            action = "Upload" if added else "Remove old"
            repo.commit(f"{action} chunks of {store}", added)
            progress.update(len(batch))


def upload(target: Target, layout: HubZarrLayout, part: Part, folder: Path, repo: Repo) -> None:
    """Upload the store that was built in `folder`, unless the repo already has it."""
    if not needs_upload(repo, layout, target.overwrite):
        return
    store = layout.location
    _upload_chunks(repo, store, part, folder)
    # Generate the metadata again, because the local copy may list arrays that a user appended.
    documents = layout.document_files()
    digests = {
        name: None if name.endswith(INDEX_NAMES) else hashlib.sha256(content).hexdigest()
        for name, content in documents.items()
    }
    repo.manifest.parts[store] = replace(part, metadata=digests)
    set_stores_header(repo)
    target.commit_with_source(repo, f"Add {store}", documents)
