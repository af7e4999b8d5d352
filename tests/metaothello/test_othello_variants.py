"""Custom variants: in the engine, in the validator, and in every way of loading or building."""

import dataclasses
import json
import pickle

import datasets
import numpy as np
import pytest
import xarray
from hypothesis import assume, given
from hypothesis import strategies as st
from othello_helpers import games
from reference_impl import othello as reference
from support import cli, python, rows_of

import synthsets
from synthsets import metaothello as othello
from synthsets.metaothello import Effect, Legality, MetaOthello, Variant
from synthsets.metaothello.variants import SQUARES

FIELDS = {"effect": "flip_ends", "directions": ["n", "e", "s", "w", "ne"], "token_map": [2, 7]}
MINE = Variant(effect=Effect.FLIP_ENDS, directions=("n", "e", "s", "w", "ne"), token_map=(2, 7))
OPTIONS = {"variants": {"mine": MINE}}


@st.composite
def variant_fields(draw):
    writes_passes = draw(st.booleans())
    legality = draw(st.sampled_from(["flanks_a_run", "touches_own_disc"]))
    # The four starting discs fill a block of two by two squares.
    corner = draw(st.sampled_from([9, 18, 27, 29, 45]))
    start = [SQUARES[corner + offset] for offset in draw(st.permutations([0, 1, 8, 9]))]
    effects = ["flip_run", "flip_ends"]
    if writes_passes:
        effects.append("remove_run")
    return {
        "black": start[:2],
        "white": start[2:],
        "legality": legality,
        "effect": draw(st.sampled_from(effects)),
        "token_map": draw(st.permutations(range(1, 66 if writes_passes else 61))),
        "directions": draw(st.permutations(list(reference.COMPASS)))[: draw(st.integers(3, 8))],
        "writes_passes": writes_passes,
    }


@given(fields=variant_fields(), index=st.integers(0, 9999))
def test_any_rules_agree_with_the_reference_implementation_and_the_validator(fields, index):
    options = {"variants": {"mine": fields}}
    variant = Variant(**fields)
    try:
        table = synthsets.generate("metaothello", "mine-boards", "test", [index], **options)
    except ValueError as error:
        assume("cannot fill" not in str(error) and "no legal move" not in str(error))
        raise
    tokens, boards, legal, _ = reference.game("mine", "test", 0, index, fields)
    (row,) = table.to_pylist()
    padding = 60 - len(tokens)
    assert row["seqs"] == tokens + [0] * padding
    assert row["board_state"] == boards + boards[-1:] * padding
    masks = othello.legal_moves([tokens], variant)[0]
    assert [np.flatnonzero(mask).tolist() for mask in masks] == legal
    synthsets.validate("metaothello", "mine-boards", table, **options)
    assert Variant(**json.loads(json.dumps(variant.to_dict()))) == variant


def test_to_dict_holds_every_field():
    assert list(MINE.to_dict()) == [field.name for field in dataclasses.fields(Variant)]


@pytest.mark.parametrize("direction", reference.COMPASS)
def test_a_direction_that_does_not_flank_is_refused_by_the_validator(direction):
    seqs = games("classic", range(3))
    variant = Variant(directions=[other for other in reference.COMPASS if other != direction])
    with pytest.raises(othello.IllegalMove) as illegal:
        othello.boards(seqs[:1], variant)
    rows = [{"game_id": 0, "seqs": seqs[0]}]
    with pytest.raises(synthsets.InvalidRow, match=f"row 0: slot {illegal.value.slot} "):
        synthsets.validate("metaothello", "mine", rows, variants={"mine": variant})


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"token_map": (5, 0)}, "shares no factor with 65"),
        ({"token_map": range(65)}, "list the tokens 1 to 65"),
        ({"token_map": range(10**6)}, "token_map must hold at most 65 items"),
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
    assert fingerprint("mine", **OPTIONS) == fingerprint("mine", variants={"mine": FIELDS})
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


def test_custom_variants_are_known_by_the_names_in_a_batch():
    def batch(**fields):
        config = "classic_renamed-boards"
        return synthsets.view("metaothello", config, "test", variants={"renamed": fields})[:4]

    with pytest.raises(ValueError, match="unknown variant 'renamed'"):
        othello.boards([[0]], "renamed")
    rows = batch(effect="flip_ends")
    assert (othello.boards(rows["seqs"], rows["variant"]) == rows["board_state"]).all()
    rows = batch(effect="remove_run", legality="touches_own_disc")
    with pytest.warns(match="has had different rules"):
        assert (othello.boards(rows["seqs"], rows["variant"]) == rows["board_state"]).all()


def test_a_redefined_name_never_gets_its_old_games_from_a_cache(tmp_path):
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


def test_reading_a_row_does_not_change_a_views_pickle():
    variant = Variant(**FIELDS)
    variant_pickle = pickle.dumps(variant)
    view = synthsets.view("metaothello", "classic_mine-boards", "test", variants={"mine": variant})
    view_pickle = pickle.dumps(view)
    view_hash = datasets.fingerprint.Hasher.hash(view)
    othello.boards([view[1]["seqs"]], variant)
    assert pickle.dumps(view) == view_pickle
    assert datasets.fingerprint.Hasher.hash(view) == view_hash
    assert pickle.dumps(variant) == variant_pickle


@pytest.mark.slow
def test_folders_and_views_carry_their_rules_to_a_fresh_process(tmp_path):
    set_variants = ["--set", f"variants={json.dumps({'mine': FIELDS})}"]
    config_of_format = {"parquet": "classic_mine-boards", "arrow": "mine-boards", "zarr": "mine"}
    for format, config in config_of_format.items():
        flags = ["--out", tmp_path / format, "--format", format, "--split", "test", "--rows", 30]
        result = cli("build", "metaothello", config, *flags, *set_variants)
        assert result.exit_code == 0, result.stderr
    expected = synthsets.view("metaothello", "mine-boards", "test", **OPTIONS)[:30]

    from_arrow = datasets.load_from_disk(tmp_path / "arrow/mine-boards")["test"]
    assert rows_of(from_arrow) == expected.to_table().to_pylist()

    stores = [xarray.open_zarr(tmp_path / "zarr/test_mine_30.zarr", chunks=None)]
    for variant in (MINE, FIELDS):
        storage = {"options": {"variants": {"mine": variant}}}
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
    folders = [tmp_path / format for format in config_of_format]
    printed = python(code, tmp_path / "view", *folders)
    assert printed.splitlines() == [str([True] * 3), str(expected["seqs"].tolist())]

    shown = cli("show", "metaothello", "mine", "--split", "test", *set_variants).stdout
    assert " ".join(othello.to_squares(expected[0]["seqs"][:9], MINE)) in shown
