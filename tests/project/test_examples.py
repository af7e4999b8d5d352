import runpy
import subprocess
import sys
from functools import partialmethod

import pytest
from support import ROOT
from tiny_models import save_tiny_model


def harness_in_this_process(monkeypatch):
    """Run the real command without a new process or the harness's own tasks, which are slow."""
    tasks = pytest.importorskip("lm_eval.tasks")
    run_in_subprocess = subprocess.run
    without_default_tasks = partialmethod(tasks.TaskManager.__init__, include_defaults=False)
    monkeypatch.setattr(tasks.TaskManager, "__init__", without_default_tasks)

    def run(command, **keywords):
        if command[1:3] != ["-m", "lm_eval"]:
            return run_in_subprocess(command, **keywords)
        monkeypatch.setattr(sys, "argv", command[2:])
        return runpy.run_module("lm_eval", run_name="__main__")

    return run


@pytest.mark.network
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
        (
            "lm_eval_ladder.py",
            "--rows 1 --replies 1 --lengths 640 --probes bind --models ../tiny",
            "cogito_probe_bind",
            "lm_eval_ladder.png",
        ),
        ("text_world_train.py", "--steps 8 --test-rows 2", "Reach on id", "text_world_train.png"),
        (
            "text_world_rank.py",
            "--rows 1 --lengths 1200 --model ../tiny",
            "deduce",
            "text_world_rank.png",
        ),
        ("extremal_policies.py", "--games 5 --max-n 20", "doing nothing", None),
    ],
)
def test_a_few_steps_run(script, arguments, printed, picture, tmp_path, monkeypatch, capfd):
    if script != "extremal_policies.py":
        pytest.importorskip("accelerate", reason="needs the train extra")
    if "lm_eval" in script:
        monkeypatch.setattr(subprocess, "run", harness_in_this_process(monkeypatch))
    if "../tiny" in arguments:
        save_tiny_model(tmp_path / "tiny", 1024 if "lm_eval" in script else 1200)
    folder = tmp_path / "run"
    folder.mkdir()
    monkeypatch.chdir(folder)
    monkeypatch.setattr(sys, "argv", [script, *arguments.split()])
    runpy.run_path(str(ROOT / "examples" / script))
    assert printed in capfd.readouterr().out
    assert [path.name for path in folder.glob("*.png")] == ([picture] if picture else [])
