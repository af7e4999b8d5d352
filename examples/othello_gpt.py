"""Train a small Othello-GPT, then read the board out of it with a linear probe."""

import argparse

import numpy as np
import torch
from matplotlib import pyplot
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, get_cosine_schedule_with_warmup

import synthsets
from synthsets import metaothello as othello

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=3000)
parser.add_argument("--probe-games", type=int, default=1500)
parser.add_argument("--picture", default="othello_probe.png")
arguments = parser.parse_args()
PROBED_LAYER, SHOWN_SLOT = 3, 20


def games(split: str, count: int) -> np.ndarray:
    """Without the last slot, after which there is nothing to predict."""
    view = synthsets.view("metaothello", "classic", split, rows=count)
    return np.stack([row["seqs"][:-1] for row in view])


@torch.no_grad()
def run(seqs: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Next-move probabilities, and the probed layer's activations with a constant appended."""
    output = model.eval()(torch.from_numpy(seqs).long(), output_hidden_states=True)
    hidden = torch.nn.functional.pad(output.hidden_states[PROBED_LAYER], (0, 1), value=1)
    return output.logits.softmax(-1), hidden


def report(step: int) -> None:
    truth = othello.next_move_distribution(test, "classic")
    scores = othello.score(truth=truth, model=run(test)[0].numpy())
    legal, alpha = scores.top1_legal.mean(), scores.alpha.mean()
    print(f"step {step:5}  top-1 legal {legal:.3f}  alpha {alpha:.3f}")


def probe() -> np.ndarray:
    """Fit ridge regression to each square's state, and return the boards it reads on `test`."""
    seqs = games("board_train", arguments.probe_games)
    boards = othello.mine_theirs(seqs, "classic", perspective="just_moved")
    inputs = torch.cat([run(part)[1] for part in np.array_split(seqs, 10)]).flatten(0, 1).double()
    targets = torch.from_numpy(boards.reshape(-1, 64, 1) == [-1, 0, 1]).flatten(1).double()
    weights = torch.linalg.solve(inputs.T @ inputs + torch.eye(inputs.shape[1]), inputs.T @ targets)
    return (run(test)[1].double() @ weights).reshape(*test.shape, 8, 8, 3).argmax(-1).numpy() - 1


torch.manual_seed(0)
model = GPT2LMHeadModel(
    GPT2Config(
        vocab_size=othello.VOCABULARY,
        n_positions=othello.SLOTS,
        n_embd=128,
        n_layer=4,
        n_head=8,
        activation_function="gelu",
        tie_word_embeddings=False,
        **dict.fromkeys(("resid_pdrop", "embd_pdrop", "attn_pdrop"), 0.0),
        **dict.fromkeys(("bos_token_id", "eos_token_id"), None),
    )
)
test = games("test", 300)
boards = othello.mine_theirs(test, "classic", perspective="just_moved")
report(0)
untrained = (probe() == boards).mean()

optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
schedule = get_cosine_schedule_with_warmup(optimizer, 100, arguments.steps)
train = synthsets.view("metaothello", "classic", "train", rows=32 * arguments.steps)
for step, batch in enumerate(DataLoader(train, batch_size=32), start=1):
    seqs = batch["seqs"].long()
    model.train()(seqs, labels=seqs).loss.backward()
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()
    if step % 500 == 0 or step == arguments.steps:
        report(step)

read = probe()
print(f"probe accuracy {(read == boards).mean():.3f} (on the untrained model {untrained:.3f})")
figure, axes = pyplot.subplots(ncols=3, figsize=(11.5, 3.8), layout="constrained")
moves = run(test[:1])[0][0, SHOWN_SLOT, 1:65]
# Black has just moved at an even slot, so "mine" is drawn black.
othello.plot_board(-boards[0, SHOWN_SLOT], moves, axes[0]).set_title(
    "board, and the model's next move"
)
othello.plot_board(-read[0, SHOWN_SLOT], ax=axes[1]).set_title("board as the probe reads it")
accuracy = (read == boards).mean(axis=(0, 1))
othello.plot_board(np.zeros((8, 8)), accuracy, axes[2], cmap="viridis").set_title("probe accuracy")
figure.savefig(arguments.picture, dpi=80)
