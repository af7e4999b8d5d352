import pytest
from support import cli, python


def test_list_names_corpora_and_configs():
    assert "zoology_multihop    20       N32-H4-V4096" in cli("list").stdout
    lines = cli("list", "zoology_multihop").stdout.splitlines()
    assert len(lines) == 21
    assert (
        " ".join(lines[11].split())
        == "N32-H4-V4096 train 1,000,000, validation 5,000, test 10,000 1.3 GB"
    )


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("zoology_multihop N8-H2-V4096", "  299→1466"),
        ("metaothello classic_iago --split val --index 3", "iago game 1"),
        ("cogito_probe_arith", "<946 filler words"),
        ("cogito_probe_arith --set evidence=removed", "  <17 filler words"),
        ("extremal --index 4 --set max_n=9", "##.##\nthe first is [1, 2, 4, 5]"),
        ("extremal gemma4_ssset_rules --index 2", 'assistant: {"action": "DONE"}'),
        ("extremal gemma4_ssset_repairs --set max_n=20", "moves: "),
    ],
)
def test_show_decodes_a_row(arguments, shown):
    assert shown in cli("show", *arguments.split()).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("list zoo", "unknown corpus 'zoo'"),
        ("show zoology_multihop --index 1000000", "index 1000000 is out of range"),
        ("build zoology_multihop N9-H2-V4096 --out out", "2 does not divide 9"),
        ("build zoology_multihop --out out --rows -1", "not -1"),
        ("build zoology_multihop --out out --rows 0", "0 rows"),
        ("build zoology_multihop --out out --workers 0", "workers must be"),
        ("build zoology_multihop --out out --format csv", "choose from parquet, arrow, zarr"),
        ("build zoology_multihop --out out --format zarr", "no Zarr layout"),
        ("build zoology_multihop --out out --set seed", "KEY=VALUE"),
        ("build zoology_multihop --out out --set out=x", "unknown option 'out'"),
        ("build zoology_multihop --out out --max-shard-size big", "cannot read the size"),
        ("build metaothello classic_iago --out out --format zarr", "one variant"),
        ("build metaothello iago iago-boards --rows 5 --out out --format zarr", "both be written"),
        ("verify out", "does not exist"),
        ("verify .", "name the corpus and config"),
    ],
)
def test_bad_usage_exits_2_with_one_message(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split())
    assert (result.exit_code, result.stdout, result.stderr.count("\n")) == (2, "", 1)
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_help_and_import_stay_light():
    code = """
import sys, synthsets
from synthsets.cli.main import app
app(["build", "--help"], standalone_mode=False)
print({"numba", "xarray", "transformers", "datasets"} & set(sys.modules))
"""
    assert python(code).splitlines()[-1] == "set()"
