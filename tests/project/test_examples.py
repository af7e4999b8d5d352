import runpy
import sys

import pytest
from support import ROOT


@pytest.mark.slow
@pytest.mark.parametrize(
    ("script", "arguments", "printed", "picture"),
    [
        (
            "architectures.py",
            "--steps 3 --seeds 1 --hop-seeds 1 --test-rows 5",
            "hop2",
            "architectures.png",
        ),
        (
            "state_tracking.py",
            "--steps 2 --seeds 1 --test-rows 4",
            "parity-L40-256",
            "state_tracking.png",
        ),
        ("othello_gpt.py", "--steps 3 --probe-games 20", "probe accuracy 0.", "othello_probe.png"),
        ("text_world_train.py", "--steps 8 --test-rows 2", "Reach on id", "text_world_train.png"),
        ("mad_train.py", "--config compress-L32-V16 --max-steps 2", "mad_accuracy", None),
        ("extremal_policies.py", "--games 5 --max-n 20", "doing nothing", None),
    ],
)
def test_a_few_steps_run(script, arguments, printed, picture, tmp_path, monkeypatch, capfd):
    if script != "extremal_policies.py":
        pytest.importorskip("accelerate", reason="needs the train extra")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", [script, *arguments.split()])
    runpy.run_path(str(ROOT / "examples" / script))
    assert printed in capfd.readouterr().out
    assert [path.name for path in tmp_path.glob("*.png")] == ([picture] if picture else [])
