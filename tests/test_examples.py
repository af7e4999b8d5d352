import runpy
import sys

import pytest
from support import ROOT


@pytest.mark.parametrize(
    ("script", "arguments", "printed", "picture"),
    [
        ("zoology_trainer.py", "--steps 3 --config N4-H2-V18", "hop 2 ", None),
        ("othello_gpt.py", "--steps 3 --probe-games 20", "probe accuracy 0.", "othello_probe.png"),
        ("cogito_smollm.py", "--rows 2 --lengths 256", "recovered_bits", "cogito_lengths.png"),
        ("extremal_policies.py", "--games 5 --max-n 20", "greedy     optimal", None),
    ],
)
def test_a_few_steps_run(script, arguments, printed, picture, tmp_path, monkeypatch, capsys):
    if script != "extremal_policies.py":
        pytest.importorskip("accelerate", reason="needs the train extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, *arguments.split()])
    runpy.run_path(str(ROOT / "examples" / script))
    assert printed in capsys.readouterr().out
    assert [path.name for path in tmp_path.iterdir()] == ([picture] if picture else [])
