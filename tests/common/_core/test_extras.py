import sys

import pytest
from support import cli

import synthsets
from synthsets import metaothello, zoology_multihop


def row():
    return synthsets.view("zoology_multihop", "N2-H1-V16", "test")[:1]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("package", "extra", "use"),
    [
        ("matplotlib", "plot", lambda: metaothello.plot_board([[0] * 8] * 8)),
        ("torch", "train", lambda: zoology_multihop.DecoderCollator("pt")(row())),
        ("inspect_ai", "inspect", lambda: synthsets.adapters.inspect),
    ],
)
def test_a_missing_extra_is_named_in_one_line(package, extra, use, monkeypatch):
    monkeypatch.setitem(sys.modules, package, None)
    monkeypatch.delitem(sys.modules, "synthsets.adapters.inspect", raising=False)
    monkeypatch.delitem(vars(synthsets.adapters), "inspect", raising=False)
    with pytest.raises(
        ImportError, match=rf'^this needs {package}, .*pip install ".\[{extra}\]".*$'
    ):
        use()


def test_a_cluster_without_dask(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "distributed", None)
    done = cli("build", "metaothello", "--out", tmp_path, "--scheduler", "tcp://127.0.0.1:1")
    assert done.exit_code and done.stderr.count("\n") == 1 and "[cluster]" in done.stderr
