"""Runs the commands, and checks their output, errors and exit statuses."""

import io
import runpy
import sys
from functools import partial
from pathlib import Path

import pytest
from numba.core import config
from support import ROOT, cli, python

import synthsets
from synthsets.cli.main import app
from synthsets.jit import caching, kernel
from synthsets.zoology_multihop import ZoologyMultihop


def test_list_names_corpora_and_configs():
    assert "zoology_multihop    20       N32-H4-V4096" in cli("list").stdout
    lines = cli("list", "zoology_multihop").stdout.splitlines()
    assert len(lines) == 21
    line = " ".join(lines[11].split())
    assert line == "N32-H4-V4096 train 1,000,000, validation 5,000, test 10,000 1.3 GB"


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
        ("build zoology_multihop --out out --max-shard-size 64", "write 64MB, or 64B"),
        ('build zoology_multihop --out out --rows 5 --set rows={"test":7}', "rows is given twice"),
        ("show zoology_multihop --seed 1 --set seed=2", "as 1 and as 2"),
        ("show extremal --set max_n=9 --set max_n=8", "max_n is given twice"),
        ('show zoology_multihop --set seed={"test":1,"test":2}', "a key is given twice"),
        ("compile zoo", "unknown corpus 'zoo'"),
        ("verify out", "does not exist"),
        ("verify .", "name the corpus and config"),
    ],
)
def test_bad_usage_exits_2_with_one_message(arguments, message, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli(*arguments.split())
    assert result.exit_code == 2
    assert result.stdout == ""
    assert result.stderr.count("\n") == 1
    assert message in result.stderr
    assert not list(tmp_path.iterdir())


def test_version_prints_the_version():
    assert cli("--version").stdout == f"synthsets {synthsets.__version__}\n"


def test_help_gives_whole_summaries_and_no_python_types():
    overview = " ".join(cli("-h").stdout.split())
    for command in app.registered_commands:
        name = command.name or command.callback.__name__.replace("_", "-")
        summary = command.callback.__doc__.partition("\n")[0]
        assert f"{name} {summary}" in overview
        result = cli(name, "-h")
        assert result.exit_code == 0
        assert "<" not in result.stdout


@pytest.mark.parametrize(
    ("function", "arguments", "resumes"),
    [
        ("build", "zoology_multihop --out out", True),
        ("push", "zoology_multihop a/b", True),
        ("verify", "out", False),
        ("report", "logs", False),
    ],
)
def test_ctrl_c_promises_to_continue_only_where_that_is_so(
    function, arguments, resumes, monkeypatch
):
    def interrupt(*args, **kwargs):
        raise KeyboardInterrupt

    monkeypatch.setitem(vars(synthsets), function, interrupt)
    result = cli(function, *arguments.split())
    assert result.exit_code == 130
    assert result.stderr.startswith("Interrupted.")
    assert ("continues" in result.stderr) == resumes


def test_help_imports_no_heavy_library():
    code = """
import sys, synthsets
from synthsets.cli.main import app
app(["build", "--help"], standalone_mode=False)
print({"numba", "xarray", "transformers", "datasets"} & set(sys.modules))
"""
    assert python(code).splitlines()[-1] == "set()"


@pytest.mark.parametrize("arguments", ["show", "build zoology_multihop", "push zoology_multihop"])
def test_required_arguments_are_enforced(arguments):
    result = cli(*arguments.split())
    assert result.exit_code == 2
    assert "Missing" in result.stderr


def test_show_fits_a_long_row_on_one_screen():
    shown = cli("show", "zoology_multihop", "N4000-H4000-V4096").stdout
    assert len(shown.splitlines()) < 45
    assert max(map(len, shown.splitlines())) <= 100
    assert "and 3968 more" in shown


def capture_stdout(encoding, monkeypatch, program):
    """Return what `program` prints to a stdout with this encoding."""
    stream = io.TextIOWrapper(io.BytesIO(), encoding, write_through=True)
    with monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", stream)
        program()
    return stream.buffer.getvalue().decode(encoding)


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ("show zoology_multihop N8-H2-V4096", "299->1466"),
        ("show metaothello", "X"),
        ("show cogito_probe_arith", "filler words"),
        ("show extremal --index 20 --set max_n=22", "the first is"),
        ("build zoology_multihop --rows 2 --out 中", "2 rows"),
    ],
)
def test_commands_print_in_any_encoding(arguments, shown, encoding, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    command = partial(app, arguments.split(), standalone_mode=False)
    text = capture_stdout(encoding, monkeypatch, command)
    assert shown in text
    assert "\\u" not in text


def test_the_zoology_script_prints_in_any_encoding(monkeypatch):
    script = str(ROOT / "zoology_multihop" / "push_zoology_multihop_dataset.py")
    monkeypatch.setattr(sys, "argv", [script, "--dry-run", "--n-values", "8", "--h-values", "2"])
    text = capture_stdout(
        "cp1252", monkeypatch, partial(runpy.run_path, script, run_name="__main__")
    )
    assert "299->1466" in text


@pytest.mark.slow
def test_after_compile_nothing_is_left_to_compile():
    assert cli("compile", "zoology_multihop").stdout.count("ready") == 2
    code = """
from unittest.mock import patch
import synthsets
from synthsets.jit import compiling
from synthsets.zoology_multihop import DecoderCollator
# Every compilation calls this function. Unlike an assignment, `patch` fails if it is renamed.
patch.object(compiling, "_announce", side_effect=AssertionError("a kernel was compiled")).start()
view = synthsets.view("zoology_multihop", "N400-H1-V4096", "test")
rows = synthsets.mix([view, view.shuffle(1)]).shuffle(0)[::2][:9]
synthsets.validate("zoology_multihop", "N400-H1-V4096", list(rows))
collate = DecoderCollator()
print(len(collate(rows)["labels"]), len(collate(rows.to_table().to_pylist())["labels"]))
"""
    assert python(code) == "9 9\n"


def test_compile_fails_if_the_cache_cannot_be_written(monkeypatch, tmp_path):
    (tmp_path / "file").touch()
    monkeypatch.setattr(config, "CACHE_DIR", str(tmp_path / "file"))
    monkeypatch.setattr(caching, "unsaved", [])
    monkeypatch.setattr(ZoologyMultihop, "compile_kernels", lambda: kernel(lambda: 1)())
    result = cli("compile", "zoology_multihop")
    assert result.exit_code == 1
    assert result.stdout == ""
    assert "set NUMBA_CACHE_DIR" in result.stderr


def test_a_missing_extra_ends_a_command_with_one_line(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "distributed", None)
    arguments = ["--out", tmp_path, "--rows", 2, "--scheduler", tmp_path / "no-cluster"]
    result = cli("build", "zoology_multihop", *arguments)
    assert result.exit_code == 2
    assert result.stderr.count("\n") == 1
    assert "[cluster]" in result.stderr


def test_lm_eval_path_prints_the_folder_of_tasks():
    folder = Path(cli("lm-eval-path").stdout.strip())
    assert (folder / "synthsets_zoology_multihop.yaml").is_file()


def test_push_passes_its_revision_on(monkeypatch):
    monkeypatch.setitem(vars(synthsets), "push", lambda *_, revision, **__: revision)
    assert cli("push", "zoology_multihop", "a/b", "--revision", "trial").stdout == "trial\n"
