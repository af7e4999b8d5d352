"""Train a small Othello-GPT, then read the board out of it with a linear probe.

For a quick look, give `--steps 700`.
"""

import argparse

import numpy as np
import torch
from matplotlib import pyplot
from torch.utils.data import DataLoader
from transformers import GPT2Config, GPT2LMHeadModel, get_linear_schedule_with_warmup

import synthsets
from synthsets import metaothello as othello

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--steps", type=int, default=4000)
parser.add_argument("--probe-games", type=int, default=1500)
parser.add_argument("--picture", default="othello_probe.png")
arguments = parser.parse_args()
GAME, BATCH, PROBED_LAYER, SHOWN_SLOT = "othello_gpt", 32, 3, 20
TOKENS = othello.OTHELLO_GPT.vocabulary


class Muon(torch.optim.Optimizer):
    """Momentum, made nearly orthogonal. PyTorch's own needs bfloat16, which most CPUs lack."""

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            update = weight.grad.lerp(momentum.lerp_(weight.grad, 0.05), 0.95)
            is_tall = len(weight) > weight.shape[1]
            update = (update.T if is_tall else update) / (update.norm() + 1e-7)
            for _ in range(5):  # Keller Jordan's Newton-Schulz iteration
                gram = update @ update.T
                step = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
                update = torch.addmm(update, step, update, beta=3.4445)
            weight.mul_(1 - 0.05 * group["lr"]).sub_(
                update.T if is_tall else update, alpha=group["lr"]
            )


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
model.loss_type = "ForCausalLM"  # or `transformers` warns that it had to guess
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

matrices = [weight for weight in model.transformer.h.parameters() if weight.ndim == 2]
others = [weight for weight in model.parameters() if all(weight is not m for m in matrices)]
optimizers = Muon(matrices, {"lr": 0.02}), torch.optim.AdamW(others, lr=3e-3, weight_decay=0)
schedules = [get_linear_schedule_with_warmup(each, 50, arguments.steps) for each in optimizers]
train = synthsets.view("metaothello", GAME, "train", rows=BATCH * arguments.steps)
for step, batch in enumerate(DataLoader(train.batch(BATCH), batch_size=None), start=1):
    seqs = batch["seqs"].long()
    model.train()(seqs, labels=seqs.masked_fill(seqs == 0, -100)).loss.backward()
    for each in (*optimizers, *schedules):
        each.step()
    model.zero_grad()
    if step % 1000 == 0 or step == arguments.steps:
        report(f"step {step}", examine())

read = probe()
print(
    f"probe accuracy {accuracy(read).mean():.3f} (on the untrained model {untrained:.3f}; "
    f"each square's commonest state at that slot {commonest:.3f})"
)
figure, axes = pyplot.subplots(ncols=3, figsize=(11.5, 3.8), layout="constrained")
# Neither the best nor the worst: the game with the median probability on legal moves at that slot.
game = np.argsort(examine().legal_probability[:, SHOWN_SLOT])[len(test) // 2]
mover = othello.players(test, GAME, perspective="just_moved")[game, SHOWN_SLOT]
shown = {"variant": GAME, "last_move": test[game, SHOWN_SLOT], "player": mover}
othello.plot_board(boards[game, SHOWN_SLOT], run(test)[0][game, SHOWN_SLOT], axes[0], **shown)
othello.plot_board(read[game, SHOWN_SLOT], ax=axes[1], **shown)
othello.plot_board(shading=accuracy(read), ax=axes[2], cmap="viridis")
titles = "board, and the model's next move", "board as the probe reads it", "probe accuracy"
for ax, title in zip(axes, titles, strict=True):
    ax.set_title(title)
figure.savefig(arguments.picture, dpi=80)
