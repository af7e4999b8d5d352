"""The prompts of the variants, which the pinned prompts of the default config do not cover."""

import pytest

import synthsets


@pytest.mark.parametrize("options", [{"updates": 8}, {"key_tokens": 2}])
def test_the_answer_is_the_last_value_given_for_the_key(options):
    for row in synthsets.prompts("zoology_mqar", None, "test", rows=20, shots=1, **options):
        records = [line for line in row["prompt"].splitlines() if line.startswith(row["prefix"])]
        assert records[-1] == f"{row['prefix']} {row['answer']}."
