"""What a corpus may say about its configs, and how `evaluate` and the contract heed it."""

from dataclasses import replace

import pytest

import synthsets
from synthsets.config import parse_config_name
from synthsets.kit import Sequences
from synthsets.testing import Case, Contract, audit_sequences
from synthsets.zoology_mqar import ZoologyMqar

CORPUS = "zoology_mqar"
CONFIG = "L16-N4-V8192"  # which the card does not list
CASE = Case(CORPUS, CONFIG, {"train": 100_000, "validation": 3000, "test": 3000}, "", "targets")


def recall(split="test", config=CONFIG, **options):
    return synthsets.sequences(CORPUS, config, split, rows=8, **options)


def echo(ids):
    return ids


def refuse(*arguments):
    raise ValueError("this does not fit")


def test_a_report_shows_the_length_that_the_corpus_states(monkeypatch):
    monkeypatch.setattr(ZoologyMqar, "report_length", {CONFIG: 15}.get)
    mixture = synthsets.mix([recall(), recall(config="L32-N4-V8192")])
    table = synthsets.evaluate(echo, mixture.to_table().to_pylist()).table
    assert dict(zip(table["config"], table["length"], strict=True)) == {
        CONFIG: 15,
        "L32-N4-V8192": 32,
    }


def test_evaluate_refuses_rows_that_are_only_fit_for_training(monkeypatch):
    def check_scorable(config, options):
        if (config, options["split"], options["filler"]) == (CONFIG, "train", "zero"):
            refuse()

    monkeypatch.setattr(ZoologyMqar, "check_scorable", check_scorable)
    scorable = [recall("train"), recall("test", filler="zero")]
    assert len(synthsets.evaluate(echo, synthsets.concatenate(scorable)).rows) == 16
    with pytest.raises(ValueError, match="this does not fit"):
        synthsets.evaluate(echo, synthsets.concatenate([*scorable, recall("train", filler="zero")]))


def test_the_audit_fits_only_on_rows_that_can_be_scored(monkeypatch):
    def check_scorable(config, options):
        if options["split"] != "test":
            refuse()

    monkeypatch.setattr(ZoologyMqar, "check_scorable", check_scorable)
    assert audit_sequences(CORPUS, CONFIG, rows=40).loc["rows", "recall"] == 20  # half of `test`
    monkeypatch.setattr(ZoologyMqar, "check_scorable", refuse)
    with pytest.raises(ValueError, match="no split of zoology_mqar can be scored"):
        audit_sequences(CORPUS, CONFIG, rows=40)


def test_the_contract_accepts_a_refusal_of_sequences_only_if_the_case_expects_it(monkeypatch):
    check = Contract().test_sequences_are_valid_or_refused
    without_sequences = replace(CASE, has_sequences=False)
    with pytest.raises(pytest.fail.Exception, match="DID NOT RAISE"):
        check(without_sequences)
    monkeypatch.setattr(ZoologyMqar, "check_sequences", refuse)
    check(without_sequences)
    with pytest.raises(ValueError, match="this does not fit"):
        check(CASE)


def test_the_contract_does_not_ask_load_dataset_for_an_unlisted_config(tmp_path):
    with pytest.raises(pytest.skip.Exception, match="only the configs that the card lists"):
        Contract().test_load_dataset_gives_the_same_rows(CASE, tmp_path)


def test_the_contract_accepts_any_refusal_that_names_a_bad_config(monkeypatch, tmp_path):
    def check_with_message(message):
        def parse(name, form, example):
            if name == "nonsense":
                raise ValueError(message)
            return parse_config_name(name, form, example)

        monkeypatch.setattr("synthsets.zoology_mqar.config.parse_config_name", parse)
        Contract().test_bad_input_is_named_and_writes_nothing(CORPUS, tmp_path)

    check_with_message("there is no task called nonsense")
    with pytest.raises(AssertionError, match="did not match"):
        check_with_message("that is a bad name")


def test_only_a_baseline_that_the_case_names_may_beat_the_floor(monkeypatch):
    def make_sequences(self, split, indices):
        keys = indices[:, None] % 100
        return Sequences("memorize", keys * [1, 0], keys * [0, 1] + [-100, 100], floor=0.01)

    monkeypatch.setattr(ZoologyMqar, "make_sequences", make_sequences)
    check = Contract().test_sequences_are_valid_or_refused
    with pytest.raises(AssertionError, match="last three tokens"):
        check(CASE)
    check(replace(CASE, solvers=["what followed the last three tokens"]))
