"""Users' own variants, in the engine, the validator and every route."""

import json
import pickle

import datasets
import numpy as np
import pytest
import xarray
from hypothesis import assume, given
from hypothesis import strategies as st
from reference_impl import othello as twin
from support import cli, python, rows_of
from test_metaothello import games

import synthsets
from synthsets import metaothello as othello
from synthsets.metaothello import Effect, Legality, MetaOthello, Variant
from synthsets.metaothello.variants import SQUARES

PLAIN = {"effect": "flip_ends", "directions": ["n", "e", "s", "w", "ne"], "token_map": [2, 7]}
MINE = Variant(effect=Effect.FLIP_ENDS, directions=("n", "e", "s", "w", "ne"), token_map=(2, 7))
OPTIONS = {"variants": {"mine": MINE}}


@st.composite
def plain_variants(draw):
    passes = draw(st.booleans())
    legality = draw(st.sampled_from(["flanks_a_run", "touches_own_disc"]))
    corner = draw(st.sampled_from([9, 18, 27, 29, 45]))
    start = [SQUARES[corner + step] for step in draw(st.permutations([0, 1, 8, 9]))]
    return {
        "black": start[:2],
        "white": start[2:],
        "legality": legality,
        "effect": draw(st.sampled_from(["flip_run", "flip_ends", *["remove_run"] * passes])),
        "token_map": draw(st.permutations(range(1, 66 if passes else 61))),
        "directions": draw(st.permutations(list(twin.COMPASS)))[: draw(st.integers(3, 8))],
        "writes_passes": passes,
    }


@given(plain=plain_variants(), index=st.integers(0, 9999))
def test_any_rules_agree_with_the_twin_and_the_validator(plain, index):
    options, variant = {"variants": {"mine": plain}}, Variant(**plain)
    try:
        table = synthsets.generate("metaothello", "mine-boards", "test", [index], **options)
    except ValueError as refusal:
        assume("cannot fill" not in str(refusal) and "no legal move" not in str(refusal))
        raise
    tokens, boards, legal, _ = twin.game("mine", "test", 0, index, plain)
    row, padding = table.to_pylist()[0], 60 - len(tokens)
    assert row["seqs"] == tokens + [0] * padding
    assert row["board_state"] == boards + boards[-1:] * padding
    masks = othello.legal_moves([tokens], variant)[0]
    assert [np.flatnonzero(mask).tolist() for mask in masks] == legal
    synthsets.validate("metaothello", "mine-boards", table, **options)
    assert Variant(**json.loads(json.dumps(variant.to_dict()))) == variant


@pytest.mark.parametrize("direction", twin.COMPASS)
def test_a_direction_that_does_not_flank_is_refused_by_the_validator(direction):
    seqs = games("classic", range(3))
    others = Variant(directions=[other for other in twin.COMPASS if other != direction])
    with pytest.raises(othello.IllegalMove) as illegal:
        othello.boards(seqs[:1], others)
    with pytest.raises(synthsets.InvalidRow, match=f"row 0: slot {illegal.value.slot} "):
        rows = [{"game_id": 0, "seqs": seqs[0]}]
        synthsets.validate("metaothello", "mine", rows, variants={"mine": others})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"token_map": (5, 0)}, "shares no factor with 65"),
        ({"token_map": range(65)}, "list the tokens 1 to 65"),
        ({"token_map": (3, 0), "writes_passes": False}, "shares no factor with 60"),
        ({"token_map": (1.5, 0)}, "token_map must hold integers"),
        ({"effect": 3}, "unknown effect 3; choose from flip_run"),
        ({"effect": Legality.TOUCHES_OWN_DISC}, "unknown effect"),
        ({"legality": True}, "unknown legality True"),
        ({"black": "e4"}, "black must list different squares"),
        ({"white": ("d4", "d4")}, "white must list different squares"),
        ({"white": ("i9",)}, "white must list different squares"),
        ({"black": ("d4", "a1")}, "both start on d4"),
        ({"directions": ()}, "directions must list"),
        ({"directions": ["up"]}, "directions must list different directions among n, ne"),
        ({"writes_passes": "false"}, "True or False"),
        ({"writes_passes": False, "effect": "remove_run"}, "removes none"),
        ({"writes_passes": False, "black": ["e4"]}, "four starting discs"),
        ({"black": ("c3", "f6"), "white": ("f3", "c6")}, "mine has no legal move"),
        ({"black": ("a1", "h8"), "white": ("a8", "h1"), "writes_passes": False}, "no legal move"),
        ({"directions": ["e", "w"]}, "mine cannot fill a game: 0 of"),
        ({"efect": "flip_ends"}, "unknown field of a variant 'efect'"),
    ],
)
def test_bad_rules_are_refused(fields, message):
    with pytest.raises(ValueError, match=message):
        synthsets.view("metaothello", "mine", "train", variants={"mine": fields})


@pytest.mark.parametrize(
    ("config", "variants", "message"),
    [
        ("mine", None, "unknown config 'mine'.* the option variants"),
        ("mine_mine", {"mine": MINE}, "unknown config"),
        ("classic__mine", {"mine": MINE}, "unknown config"),
        ("my_game", {"my_game": MINE}, "letters and digits"),
        ("classic", {"classic": MINE}, "classic is built in"),
        ("mine", MINE, "must map names to variants"),
        ("mine", {"mine": "nomidflip"}, "must be a Variant or a mapping"),
    ],
)
def test_bad_names_are_refused(config, variants, message):
    with pytest.raises(ValueError, match=message):
        synthsets.view("metaothello", config, "train", variants=variants)


def test_the_fingerprint_holds_the_rules_that_are_played_and_no_others():
    def fingerprint(config, **options):
        return MetaOthello.recipe(config, **options).fingerprint("train")

    released = {
        "classic": "0110c5168280c5bdcd7824ce74ec42b3",
        "classic_iago": "6ada1a04f282b543dd4a397d09920e6e",
    }
    assert {config: fingerprint(config, **OPTIONS) for config in released} == released
    recorded = MetaOthello.recipe("classic", **OPTIONS).recorded_options("test")
    assert recorded == {"rows": 100_000, "seed": 0, "zarr_boards": "float64"}
    assert fingerprint("mine", **OPTIONS) == fingerprint("mine", variants={"mine": PLAIN})
    assert fingerprint("mine", **OPTIONS) != fingerprint("mine", variants={"mine": Variant()})
    assert MetaOthello.recipe("classic_mine", **OPTIONS).config.variants == ["classic", "mine"]


def test_the_built_in_variants_are_read_only():
    with pytest.raises(TypeError):
        othello.VARIANTS["mine"] = MINE
    with pytest.raises(TypeError):
        othello.VARIANTS |= {"mine": MINE}
    with pytest.raises(AttributeError):
        othello.VARIANTS.update(mine=MINE)
    assert list(othello.VARIANTS) == ["classic", "nomidflip", "delflank", "iago"]


def test_a_redefined_name_never_meets_its_old_games(tmp_path):
    loaded = []
    for variant in (MINE, Variant()):
        options = {"variants": {"mine": variant}}
        expected = games("mine", range(4), "test", **options).tolist()
        stored = synthsets.load(
            "metaothello", "mine", split="test[:4]", cache_dir=tmp_path, **options
        )
        pickled = pickle.dumps(synthsets.view("metaothello", "mine", "test", **options))
        direct = MetaOthello(str(tmp_path), config_name="mine", rows=4, **options)
        assert direct.config.variants == ["mine"]
        direct.download_and_prepare()
        assert list(stored["seqs"]) == list(direct.as_dataset("test")["seqs"]) == expected
        assert pickle.loads(pickled)[:4]["seqs"].tolist() == expected
        loaded.append(expected)
    assert loaded[0] != loaded[1]


def test_reading_a_row_leaves_a_views_pickle_alone():
    variant = Variant(**PLAIN)
    alone = pickle.dumps(variant)
    view = synthsets.view("metaothello", "classic_mine-boards", "test", variants={"mine": variant})
    before = pickle.dumps(view), datasets.fingerprint.Hasher.hash(view)
    othello.boards([view[1]["seqs"]], variant)
    assert (pickle.dumps(view), datasets.fingerprint.Hasher.hash(view)) == before
    assert pickle.dumps(variant) == alone


@pytest.mark.slow
def test_folders_and_views_carry_their_rules_to_a_fresh_process(tmp_path):
    setting = ["--set", f"variants={json.dumps({'mine': PLAIN})}"]
    configs = {"parquet": "classic_mine-boards", "arrow": "mine-boards", "zarr": "mine"}
    for format, config in configs.items():
        place = ["--out", tmp_path / format, "--format", format, "--split", "test", "--rows", 30]
        built = cli("build", "metaothello", config, *place, *setting)
        assert built.exit_code == 0, built.stderr
    expected = synthsets.view("metaothello", "mine-boards", "test", **OPTIONS)[:30]
    assert rows_of(datasets.load_from_disk(tmp_path / "arrow/mine-boards")["test"]) == (
        expected.to_table().to_pylist()
    )
    stores = [xarray.open_zarr(tmp_path / "zarr/test_mine_30.zarr", chunks=None)]
    for form in (MINE, PLAIN):
        storage = {"options": {"variants": {"mine": form}}}
        url = "synthsets://metaothello/test_mine_30.zarr"
        stores.append(xarray.open_zarr(url, chunks=None, storage_options=storage))
    for store in stores:
        assert np.array_equal(store.board_state, expected["board_state"])
    (tmp_path / "view").write_bytes(pickle.dumps(expected))
    code = """
import pathlib, pickle, sys, synthsets
print([synthsets.verify(folder).ok for folder in sys.argv[2:]])
print(pickle.loads(pathlib.Path(sys.argv[1]).read_bytes())["seqs"].tolist())
"""
    printed = python(code, tmp_path / "view", *(tmp_path / format for format in configs))
    assert printed.splitlines() == [str([True] * 3), str(expected["seqs"].tolist())]
    shown = cli("show", "metaothello", "mine", "--split", "test", *setting).stdout
    assert " ".join(othello.to_squares(expected[0]["seqs"][:9], MINE)) in shown
