"""A reader's cached copy of a recipe is used only offline, and is never blamed on the repo."""

import pytest
from pushing import CONFIG, CORPUS, empty_wheel, expected_digests
from stand_in_hub import intercept_nothing

pytestmark = [pytest.mark.slow, pytest.mark.floors]


@pytest.fixture
def publish(hub, tmp_path):
    def push_seed(seed):
        """Push a recipe over any that is there, and return what loading it should give."""
        options = {"splits": "test", "rows": 3, "seed": seed, "overwrite": True}
        wheel = empty_wheel(tmp_path, "synthsets")
        hub.call("push", CORPUS, CONFIG, recipe_only=True, wheels=wheel, **options)
        return {"test": expected_digests(CONFIG, 3, ["test"], seed=seed)[f"{CONFIG}/test"]}

    return push_seed


def fail_from(status, first_failure):
    """Return an intercept that lets `first_failure` requests through, and fails the rest."""
    requests = []

    def intercept(method, path):
        requests.append(path)
        return status if len(requests) > first_failure else None

    return intercept


# With 1, the check for a newer recipe succeeds, and then its download fails.
@pytest.mark.parametrize(("status", "first_failure"), [(503, 0), (403, 0), (403, 1)])
def test_a_server_error_never_serves_a_replaced_recipe(hub, publish, status, first_failure):
    old_rows = publish(1)
    old_commit, _ = hub.snapshot("main")
    assert hub.call("load_recipe") == old_rows
    new_rows = publish(2)
    hub.intercept = fail_from(status, first_failure)
    with pytest.raises(OSError, match=f"failed to send.*{status}.*HF_HUB_OFFLINE=1"):
        hub.call("load_recipe")
    assert hub.call("load_recipe", offline=True) == old_rows
    assert hub.call("load_recipe", revision=old_commit) == old_rows
    hub.intercept = intercept_nothing
    assert hub.call("load_recipe") == new_rows
    assert hub.call("load_recipe", offline=True) == new_rows


def test_a_machine_with_no_connection_uses_its_cached_recipe_and_says_so(hub, publish):
    rows = publish(1)
    assert hub.call("load_recipe") == rows
    loaded, warnings = hub.call("load_recipe_with_no_connection")
    assert loaded == rows
    assert any("this is the cached recipe" in warning for warning in warnings)


@pytest.mark.parametrize("keeps_link", [True, False])
def test_a_damaged_cached_recipe_is_downloaded_again_or_named(hub, publish, keeps_link):
    rows = publish(1)
    assert hub.call("load_recipe") == rows
    cached = hub.call("cached_manifest")
    content = cached.read_bytes()
    if keeps_link:  # this damage leaves valid JSON
        cached.write_bytes(content.replace(b'"seed": 1', b'"seed": 7'))
    else:
        cached.unlink()
        cached.write_bytes(content[:50])
    with pytest.raises(OSError, match=r"this machine's cached copy .* is damaged"):
        hub.call("load_recipe", offline=True)
    assert hub.call("load_recipe") == rows
    assert hub.call("load_recipe", offline=True) == rows
