"""`synthsets eval`, on tiny random models in folders."""

import json
import shutil
import signal
import subprocess
import sys
import time

import pandas as pd
import pytest
import transformers
from support import cli
from tiny_models import random_model, trained_tokenizer

import synthsets
from synthsets.evaluation import results_file
from synthsets.evaluation.language_models import LanguageModelRun

pytestmark = pytest.mark.slow
torch = pytest.importorskip("torch")
pytest.importorskip("accelerate", reason="needs the eval extra")

BITS = "cogito_probe_bits"
SMALL = ("--contexts", 2, "--questions", 3)


@pytest.fixture(scope="module")
def tokenizer():
    with pytest.warns(UserWarning, match="no tokenizer was given"):
        texts = [
            prompt
            for corpus in (BITS, "cogito_text_world")
            for prompt in synthsets.prompts(corpus, None, "test")[:7]["prompt"]
        ]
    return trained_tokenizer(texts)


def save(folder, tokenizer, model=None):
    (model or random_model(max_position_embeddings=4096)).save_pretrained(folder)
    if tokenizer:
        tokenizer.save_pretrained(folder)
    return folder


@pytest.fixture(scope="module")
def folder(tokenizer, tmp_path_factory):
    return save(tmp_path_factory.mktemp("models") / "tiny", tokenizer)


@pytest.fixture
def contexts_read(monkeypatch):
    """Return a list that gets the config of each context that a model reads."""
    configs = []
    grade_context = LanguageModelRun.grade_context

    def recording(self, rows):
        configs.append(rows[0]["config"])
        return grade_context(self, rows)

    monkeypatch.setattr(LanguageModelRun, "grade_context", recording)
    return configs


def succeed(*arguments):
    result = cli("eval", *arguments)
    assert result.exit_code == 0, result.stderr
    return result


def test_it_prints_saves_and_draws_what_evaluate_gives(folder, tmp_path):
    out, picture = tmp_path / "results.csv", tmp_path / "map.png"
    result = succeed(folder, BITS, "--lengths", "1024,768", *SMALL, "--out", out, "--plot", picture)
    report = synthsets.report(out)
    assert result.stdout == f"{report}\n"
    assert "left" in result.stderr
    assert picture.read_bytes().startswith(b"\x89PNG")
    lines = report.table[["model", "length", "rows", "control_rows"]]
    assert lines.to_numpy().tolist() == [["tiny", 768, 6, 6], ["tiny", 1024, 6, 0]]
    assert str(folder.parent) not in out.read_text()

    prompts = synthsets.prompts(
        BITS,
        "strict-seq1024-fixed",
        "test",
        tokenizer=folder,
        style="completion",
        rows=2,
        questions=3,
    )
    model = transformers.AutoModelForCausalLM.from_pretrained(folder)
    expected = synthsets.evaluate(model, prompts).rows[["id", "read", "reward"]]
    saved = report.rows[report.rows["length"] == 1024]
    assert saved[list(expected)].to_numpy().tolist() == expected.to_numpy().tolist()


def test_with_no_corpus_it_runs_the_word_probes_and_the_text_world(folder, tmp_path, caplog):
    out = tmp_path / "results.csv"
    succeed(folder, "--lengths", "1024,3072", "--contexts", 1, "--questions", 2, "--out", out)
    lines = synthsets.report(out).by_length
    probes = [f"cogito_probe_{name}" for name in ("bind", "bits", "props")]
    controls = lines[lines["control_rows"] > 0][["corpus", "length"]].to_numpy().tolist()
    assert controls == [*([name, 1024] for name in probes), ["cogito_text_world", 3072]]
    assert lines["rows"].tolist() == [2] * 6 + [2 * 7]
    assert "cogito_text_world leaves out id-seq1024" in caplog.text


def test_a_corpus_without_lengths_takes_a_config_and_options(folder, tmp_path):
    out = tmp_path / "results.csv"
    succeed(
        folder,
        "zoology_multihop",
        "--config",
        "N8-H2-V4096",
        "--set",
        "hops=2",
        *SMALL,
        "--out",
        out,
    )
    lines = synthsets.report(out).table[["config", "task", "rows", "control_rows"]]
    assert lines.to_numpy().tolist() == [["N8-H2-V4096", "hop2", 6, 0]]


def test_only_what_the_file_lacks_is_run(folder, tokenizer, tmp_path, contexts_read):
    out = tmp_path / "results.csv"

    def run(model, lengths, *arguments):
        contexts_read.clear()
        succeed(model, BITS, "--lengths", lengths, *SMALL, *arguments, "--out", out)
        return len(contexts_read)

    assert run(folder, "768") == 4
    saved = out.read_bytes()
    assert run(folder, "768") == 0
    assert run(shutil.copytree(folder, tmp_path / "moved" / "tiny"), "768") == 0
    assert out.read_bytes() == saved
    assert run(folder, "768,1024") == 2
    assert run(folder, "768", "--contexts", 3) == 2
    assert run(folder, "768", "--seed", 7) == 4
    assert out.read_bytes().startswith(saved)
    assert len(synthsets.report(out).table) == 2

    # A later checkpoint in the same folder is another model, and so is another dtype.
    retrained = random_model(max_position_embeddings=4096)
    with torch.no_grad():
        retrained.lm_head.weight[7, 3] += 1
    assert run(save(tmp_path / "moved" / "tiny", tokenizer, retrained), "768") == 4
    assert run(folder, "768", "--dtype", "bfloat16") == 4
    assert len(synthsets.report(out).table) == 4


def test_a_killed_run_resumes(folder, tmp_path, contexts_read):
    out = tmp_path / "results.csv"
    arguments = [folder, "zoology_mqar", "--config", "L64-N4-V8192", "--questions", 2, "--out", out]
    program = (
        "from synthsets.cli.main import app; from synthsets.evaluation import results_file;"
        "results_file.SECONDS_BETWEEN_SAVES = 0; app()"
    )
    command = [sys.executable, "-P", "-c", program, "eval", *map(str, arguments), "--contexts=99"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        while not out.exists():
            assert process.poll() is None
            time.sleep(0.01)
        process.send_signal(signal.SIGKILL)
    finished = synthsets.report(out).rows["context"].nunique()
    result = succeed(*arguments, "--contexts", finished + 3)
    assert len(contexts_read) == 3
    assert f"{finished} of {finished + 3} contexts are already in the file" in result.stderr
    assert synthsets.report(out).table["rows"].tolist() == [2 * (finished + 3)]


def test_two_commands_can_add_to_one_file(tmp_path):
    path = tmp_path / "results.csv"
    files = [results_file.ResultsFile(path) for _ in range(3)]
    for file, model in zip(files, "aba", strict=True):
        row = {"model": model, "corpus": "c", "task": "t", "id": "0", "floor": 0, "reward": 1}
        file.add(synthsets.report([row]).rows)
    for file in files:
        file.save()
    assert pd.read_csv(path)["model"].tolist() == ["a", "b"]


def test_running_out_of_memory_keeps_and_shows_the_shorter_lengths(folder, tmp_path, monkeypatch):
    embed = torch.nn.Embedding.forward

    def embed_short_inputs(self, ids):
        if ids.shape[1] > 800:
            raise torch.OutOfMemoryError("CUDA out of memory. Tried to allocate 2.00 GiB")
        return embed(self, ids)

    monkeypatch.setattr(torch.nn.Embedding, "forward", embed_short_inputs)
    out = tmp_path / "results.csv"
    result = cli(
        "eval", folder, BITS, "cogito_probe_props", "--lengths", "768,1024", *SMALL, "--out", out
    )
    assert result.exit_code == 1
    assert "Error: the model ran out of memory on a prompt of" in result.stderr
    assert result.stdout == f"{synthsets.report(out)}\n"
    assert synthsets.report(out).by_length[["length", "rows"]].to_numpy().tolist() == [[768, 6]] * 2


def test_a_length_past_the_window_needs_a_flag(tokenizer, tmp_path, contexts_read):
    short = save(tmp_path / "short", tokenizer, random_model(max_position_embeddings=768))
    arguments = (short, BITS, "--contexts", 1)
    refused = cli("eval", *arguments, "--lengths", "768,1024")
    assert (refused.exit_code, contexts_read) == (2, [])
    assert "stated window is 768" in refused.stderr and "--beyond-window" in refused.stderr
    assert " 1024 " in succeed(*arguments, "--lengths", "1024", "--beyond-window").stdout
    assert " 768 " in succeed(*arguments).stdout


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (f"{BITS} --lengths 4k", "write them like 512,2048,8192"),
        (f"{BITS} --lengths 512 1024", "separate the lengths with commas"),
        (f"{BITS} --lengths 300", "cannot fit in 300 tokens"),
        ("--lengths 256", "no corpus fits"),
        (f"{BITS} --dtype half", "unknown dtype 'half'"),
        (f"{BITS} --device cuda:99", "cannot use the device 'cuda:99'"),
        (f"{BITS} --set rows=3", "with --contexts"),
        (f"{BITS} --set tokenizer=gpt2", "with --tokenizer"),
        (f"{BITS} --set hops=3", "unknown option 'hops'"),
        (f"{BITS} --out notes.csv", "holds something other than saved results"),
        (f"{BITS} --plot notes.csv", "a picture's name must end in"),
        (f"{BITS} --out missing/results.csv", "there is no folder"),
        ("--config N8-H2-V4096", "needs exactly one CORPUS"),
        ("zoology_mqar --lengths 1024", "has no lengths"),
        ("cogito_probe_arith", "no choices to rank"),
        ("cogito_probe_bitz", "unknown corpus"),
    ],
)
def test_bad_usage_is_refused_before_the_weights_load(
    arguments, message, folder, tmp_path, monkeypatch
):
    without_weights = shutil.copytree(folder, tmp_path / "tiny")
    (without_weights / "model.safetensors").unlink()
    monkeypatch.chdir(tmp_path)
    (tmp_path / "notes.csv").write_text("my,notes\n1,2\n")
    result = cli("eval", without_weights, *arguments.split())
    assert (result.exit_code, result.stdout) == (2, ""), result.stderr
    assert message in result.stderr
    assert (tmp_path / "notes.csv").read_text() == "my,notes\n1,2\n"


def test_models_that_cannot_run_get_a_clear_message(folder, tokenizer, tmp_path):
    transformers.T5Config().save_pretrained(tmp_path / "t5")
    (tmp_path / "empty").mkdir()
    remote = tmp_path / "remote"
    remote.mkdir()
    auto_map = {"AutoConfig": "theirs.Config"}
    (remote / "config.json").write_text(json.dumps({"model_type": "theirs", "auto_map": auto_map}))
    (remote / "theirs.py").write_text("raise SystemExit('the remote code ran')")
    no_tokenizer = save(tmp_path / "bare", None, random_model("gpt2"))
    messages = {
        tmp_path / "t5": "is an encoder-decoder",
        tmp_path / "empty": "cannot load the model",
        tmp_path / "missing": "there is no folder",
        BITS: "name the model first",
        remote: "--trust-remote-code",
        no_tokenizer: "name one with tokenizer= (in the command, --tokenizer)",
        save(tmp_path / "headless", tokenizer, random_model().model): "lack lm_head.weight",
        save(tmp_path / "bert", tokenizer, random_model("bert")): "is not causal",
    }
    for model, message in messages.items():
        result = cli("eval", model, BITS, "--lengths", 768, *SMALL)
        assert (result.exit_code, result.stdout) == (2, ""), result.stderr
        assert message in result.stderr
    assert (
        " 768 "
        in succeed(no_tokenizer, BITS, "--lengths", 768, *SMALL, "--tokenizer", folder).stdout
    )
