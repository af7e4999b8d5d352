"""Pushes Parquet while the Hub fails, or while someone else commits."""

from threading import Barrier

import pytest
from pushing import (
    CONFIG,
    CORPUS,
    DEFAULT_CONFIG,
    expected_digests,
    load_everything,
    parquet_names,
    push,
    staged_files,
)
from stand_in_hub import Failure, intercept_nothing

pytestmark = [pytest.mark.slow, pytest.mark.floors]


def test_transient_failures_are_retried(hub, tmp_path):
    statuses_by_route = {
        "/create": [503],
        "/tree/": [502],
        "validate-yaml": [504],
        "/commit/": [429, 503, 412],
    }

    def fail_with_each_status_once(method, path):
        for route, statuses in statuses_by_route.items():
            if route in path and statuses:
                return statuses.pop()
        return None

    hub.intercept = fail_with_each_status_once
    hub.answers_commits = False
    assert "Trying the Hub again" in push(hub, CONFIG, "--rows", 5)
    assert not any(statuses_by_route.values())
    assert len(hub.history) == 1
    assert staged_files(tmp_path) == {}
    assert load_everything(hub) == expected_digests(CONFIG, 5)


@pytest.mark.parametrize(
    ("headers", "text", "wait", "message"),
    [
        ({"RateLimit": '"api";r=0;t=217'}, "", 218, "4 minutes. You may stop"),
        ({"RateLimit": '"pages";r=9;t=280, "api";r=0;t=20', "Retry-After": 5}, "", 21, "in 21 s"),
        ({"RateLimit": '"api";r=400;t=217', "Retry-After": 5}, "", 5, "in 5 s"),
        (
            {"RateLimit": '"api";r=0;t=9'},
            "You can retry this action in about 1 hour.",
            3600,
            "60 minutes. You may stop",
        ),
        (
            {},
            "Too many commits (128 per hour). You can retry this action in 42 minutes.",
            2520,
            "42 minutes. You may stop",
        ),
    ],
)
def test_a_rate_limit_on_commits_is_waited_out(hub, headers, text, wait, message):
    failures = [Failure(429, {"error": text}, headers)]
    hub.intercept = lambda _, path: failures.pop() if failures and "/commit/" in path else None
    output = push(hub, CONFIG, "--rows", 5, "--split", "test")
    assert hub.call("recorded_waits") == [wait]
    assert len(hub.history) == 1
    assert message in output


def test_staged_files_are_cleared_once_an_unconfirmed_commit_is_found(hub, tmp_path):
    # Every request fails from the moment that the commit is applied.
    hub.intercept = lambda method, path: 400 if hub.history else None
    push(hub, CONFIG, "--rows", 5, status=1)
    assert len(parquet_names(staged_files(tmp_path))) == 3
    hub.intercept = intercept_nothing
    push(hub, CONFIG, "--rows", 5)
    assert len(hub.history) == 1
    assert staged_files(tmp_path) == {}


def test_a_shard_that_the_hub_skipped_fails_the_push_and_stays_staged(hub, tmp_path):
    hub.skips_file = lambda name: name.startswith(f"{CONFIG}/test-")
    assert f"not its change to {CONFIG}/test-" in push(hub, CONFIG, "--rows", 5, status=1)
    assert len(parquet_names(staged_files(tmp_path))) == 3
    hub.skips_file = lambda name: False
    push(hub, CONFIG, "--rows", 5)
    assert load_everything(hub) == expected_digests(CONFIG, 5)


def test_a_failed_upload_keeps_its_files_and_resumes(hub, tmp_path):
    arguments = [CONFIG, "--rows", 200, "--max-shard-size", "20kB"]
    hub.intercept = lambda method, path: 403 if method == "PUT" and len(hub.uploads) >= 3 else None
    push(hub, *arguments, status=1)
    staged = staged_files(tmp_path)
    shard_times = {name: staged[name] for name in parquet_names(staged)}
    assert len(shard_times) == 12
    assert hub.files == {}
    assert 3 <= len(hub.uploads) < 12

    hub.intercept = lambda method, path: 500 if "/commit/" in path else None
    assert "the Hub failed 8 times" in push(hub, *arguments, status=1)
    assert shard_times.items() < staged_files(tmp_path).items()

    hub.intercept = intercept_nothing
    push(hub, *arguments)
    assert len(hub.uploads) == 12
    assert staged_files(tmp_path) == {}
    assert load_everything(hub) == expected_digests(CONFIG, 200)


def test_concurrent_pushes_both_succeed(hub):
    both_ready = Barrier(2, timeout=120)

    def make_first_commits_race(method, path):
        if "/commit/" in path and not hub.history:
            both_ready.wait()

    hub.intercept = make_first_commits_race
    pushes = [
        {"configs": config, "rows": 4, "splits": "test"} for config in (CONFIG, DEFAULT_CONFIG)
    ]
    hub.call("push_concurrently", CORPUS, pushes)
    # These two have the same config, so they share a staging folder.
    pushes = [{"configs": CONFIG, "rows": 4, "splits": split} for split in ("train", "validation")]
    hub.call("push_concurrently", CORPUS, pushes)
    expected = expected_digests(CONFIG, 4) | expected_digests(DEFAULT_CONFIG, 4, ["test"])
    assert load_everything(hub) == expected


def test_a_commit_by_someone_else_is_not_lost(hub):
    def edit_the_card_before_our_commit(method, path):
        if "/commit/" in path:
            hub.files["README.md"] = b"Theirs."

    hub.intercept = edit_the_card_before_our_commit
    push(hub, CONFIG, "--rows", 5)
    assert hub.files["README.md"].endswith(b"---\nTheirs.")
    assert load_everything(hub) == expected_digests(CONFIG, 5)
