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
parser.add_argument("--steps", type=int, default=900)
parser.add_argument("--probe-games", type=int, default=1500)
parser.add_argument("--picture", default="othello_probe.png")
arguments = parser.parse_args()
GAME, BATCH, PROBED_LAYER, SHOWN_SLOT = "othello_gpt", 32, 3, 20
TOKENS = othello.OTHELLO_GPT.vocabulary


def games(split: str, count: int) -> np.ndarray:
    """Without the last slot, after which there is nothing to predict."""
    return synthsets.view("metaothello", GAME, split, rows=count)["seqs"][:, :-1]


@torch.no_grad()
def run(seqs: np.ndarray) -> tuple[torch.Tensor, torch.Tensor]:
    """Next-move probabilities, and the probed layer's activations with a constant appended."""
    output = model.eval()(torch.from_numpy(seqs).long(), output_hidden_states=True)
    hidden = torch.nn.functional.pad(output.hidden_states[PROBED_LAYER], (0, 1), value=1)
    return output.logits.softmax(-1), hidden


def report(name: str, scores: othello.Scores) -> None:
    means = zip(scores._fields, map(np.nanmean, scores), strict=True)
    print(f"{name:24}", *(f"{key} {value:.3f}" for key, value in means), sep="  ")


def examine() -> othello.Scores:
    return othello.score(truth=truth, model=run(test)[0], seqs=test, variant=GAME)


def probe() -> np.ndarray:
    """Fit ridge regression to each square's state, and return the boards it reads on `test`."""
    inputs = torch.cat([run(part)[1] for part in np.array_split(fitting, 10)])[fitting > 0].double()
    targets = torch.from_numpy(fitting_states[fitting > 0]).flatten(1).double()
    weights = torch.linalg.solve(inputs.T @ inputs + torch.eye(inputs.shape[1]), inputs.T @ targets)
    return (run(test)[1].double() @ weights).reshape(*test.shape, 8, 8, 3).argmax(-1).numpy() - 1


def accuracy(read: np.ndarray) -> np.ndarray:
    """By square, over the slots that are not padding."""
    return (read == boards)[test > 0].mean(axis=0)


torch.manual_seed(0)
model = GPT2LMHeadModel(
    GPT2Config(
        vocab_size=TOKENS,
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
test, fitting = games("test", 300), games("board_train", arguments.probe_games)
truth = othello.next_move_distribution(test, GAME)
boards = othello.mine_theirs(test, GAME, perspective="just_moved")
fitting_boards = othello.mine_theirs(fitting, GAME, perspective="just_moved")
fitting_states = fitting_boards[..., None] == [-1, 0, 1]

at_first = examine()
report("floor: any token", at_first.floor)
report("floor: any empty square", at_first.empty_square_floor)
report("step 0", at_first)
untrained = accuracy(probe()).mean()
commonest = accuracy(fitting_states.sum(axis=0).argmax(axis=-1) - 1).mean()

optimizer = torch.optim.AdamW(model.parameters(), lr=2e-3)
schedule = get_cosine_schedule_with_warmup(optimizer, 100, arguments.steps)
train = synthsets.view("metaothello", GAME, "train", rows=BATCH * arguments.steps)
for step, batch in enumerate(DataLoader(train.batch(BATCH), batch_size=None), start=1):
    seqs = batch["seqs"].long()
    model.train()(seqs, labels=seqs.masked_fill(seqs == 0, -100)).loss.backward()
    optimizer.step()
    schedule.step()
    optimizer.zero_grad()
    if step % 300 == 0 or step == arguments.steps:
        report(f"step {step}", examine())

read = probe()
print(
    f"probe accuracy {accuracy(read).mean():.3f} (on the untrained model {untrained:.3f}; "
    f"each square's commonest state at that slot {commonest:.3f})"
)
figure, axes = pyplot.subplots(ncols=3, figsize=(11.5, 3.8), layout="constrained")
mover = othello.players(test[:1], GAME, perspective="just_moved")[0, SHOWN_SLOT]
shown = {"variant": GAME, "last_move": test[0, SHOWN_SLOT], "player": mover}
othello.plot_board(boards[0, SHOWN_SLOT], run(test[:1])[0][0, SHOWN_SLOT], axes[0], **shown)
othello.plot_board(read[0, SHOWN_SLOT], ax=axes[1], **shown)
othello.plot_board(shading=accuracy(read), ax=axes[2], cmap="viridis")
titles = "board, and the model's next move", "board as the probe reads it", "probe accuracy"
for ax, title in zip(axes, titles, strict=True):
    ax.set_title(title)
figure.savefig(arguments.picture, dpi=80)
