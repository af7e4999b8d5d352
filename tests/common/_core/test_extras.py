"""A missing optional dependency gives a one-line error that names the extra to install."""

import sys

import pytest
from support import cli

import synthsets
from synthsets import metaothello, zoology_multihop
from synthsets.kit import padding


def one_row():
    return synthsets.view("zoology_multihop", "N2-H1-V16", "test")[:1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "extra", "use"),
    [
        ("matplotlib", "plot", lambda: metaothello.plot_board([[0] * 8] * 8)),
        ("torch", "train", lambda: zoology_multihop.DecoderCollator("pt")(one_row())),
        ("inspect_ai", "inspect", lambda: synthsets.adapters.inspect),
    ],
)
def test_a_missing_extra_is_named_in_one_line(package, extra, use, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, "synthsets.adapters.inspect", raising=False)
    monkeypatch.delitem(vars(synthsets.adapters), "inspect", raising=False)
    padding._import_from_numpy.cache_clear()  # an earlier test may have imported PyTorch
    message = rf'^this needs {package}, .*pip install ".\[{extra}\]".*$'
    with pytest.raises(ImportError, match=message):
        use()


def test_a_scheduler_without_dask_names_the_cluster_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "distributed", None)
    result = cli("build", "metaothello", "--out", tmp_path, "--scheduler", "inproc://unused")
    assert result.exit_code != 0
    assert result.stderr.count("\n") == 1
    assert "[cluster]" in result.stderr
