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

VARIANT = "othello_gpt"
BATCH_SIZE = 32
WARMUP_STEPS = 50
PROBED_LAYER = 3
SHOWN_SLOT = 20
PAD_TOKEN = 0
SQUARE_STATES = np.array([-1, 0, 1])  # theirs, empty and mine


class Muon(torch.optim.Optimizer):
    """Nesterov momentum whose update is made nearly orthogonal.

    PyTorch's own Muon needs bfloat16, which most CPUs lack.
    """

    @torch.no_grad()
    def step(self) -> None:
        (group,) = self.param_groups
        for weight in group["params"]:
            momentum = self.state[weight].setdefault("momentum", torch.zeros_like(weight))
            momentum.lerp_(weight.grad, 0.05)
            update = orthogonalise(weight.grad.lerp(momentum, 0.95))
            weight.mul_(1 - 0.05 * group["lr"])  # weight decay
            weight.sub_(update, alpha=group["lr"])


def orthogonalise(matrix: torch.Tensor) -> torch.Tensor:
    """Apply Keller Jordan's Newton-Schulz iteration."""
    is_tall = matrix.shape[0] > matrix.shape[1]
    wide = (matrix.T if is_tall else matrix) / (matrix.norm() + 1e-7)
    for _ in range(5):
        gram = wide @ wide.T
        polynomial = torch.addmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        wide = torch.addmm(wide, polynomial, wide, beta=3.4445)
    return wide.T if is_tall else wide


def load_games(split: str, count: int) -> np.ndarray:
    """Return games without their last slot, after which there is nothing to predict."""
    return synthsets.view("metaothello", VARIANT, split, rows=count)["seqs"][:, :-1]


@torch.no_grad()
def next_move_probabilities(seqs: np.ndarray) -> torch.Tensor:
    return model.eval()(torch.from_numpy(seqs).long()).logits.softmax(-1)


@torch.no_grad()
def activations(seqs: np.ndarray) -> torch.Tensor:
    """Return the probed layer's activations, with a constant 1 appended for the probe's bias."""
    output = model.eval()(torch.from_numpy(seqs).long(), output_hidden_states=True)
    return torch.nn.functional.pad(output.hidden_states[PROBED_LAYER], (0, 1), value=1)


def score_model() -> othello.Scores:
    probabilities = next_move_probabilities(test_games)
    return othello.score(truth=truth, model=probabilities, seqs=test_games, variant=VARIANT)


def print_scores(name: str, scores: othello.Scores) -> None:
    means = zip(scores._fields, map(np.nanmean, scores), strict=True)
    print(f"{name:24}", *(f"{key} {value:.3f}" for key, value in means), sep="  ")


def probe_test_boards() -> np.ndarray:
    """Fit ridge regression to each square's state, and return the boards that it predicts."""
    is_move = probe_games != PAD_TOKEN
    batches = [activations(seqs) for seqs in np.array_split(probe_games, 10)]
    inputs = torch.cat(batches)[is_move].double()
    targets = torch.from_numpy(probe_targets[is_move]).flatten(1).double()
    weights = torch.linalg.solve(inputs.T @ inputs + torch.eye(inputs.shape[1]), inputs.T @ targets)
    outputs = activations(test_games).double() @ weights
    outputs = outputs.reshape(*test_games.shape, 8, 8, len(SQUARE_STATES))
    return SQUARE_STATES[outputs.argmax(-1).numpy()]


def accuracy_by_square(boards: np.ndarray) -> np.ndarray:
    """Compare boards with the true ones, over the slots that are not padding."""
    return (boards == test_boards)[test_games != PAD_TOKEN].mean(axis=0)


torch.manual_seed(0)
model = GPT2LMHeadModel(
    GPT2Config(
        vocab_size=othello.OTHELLO_GPT.vocabulary,
        n_positions=othello.SLOTS,
        n_embd=128,
        n_layer=4,
        n_head=8,
        activation_function="gelu",
        tie_word_embeddings=False,
        resid_pdrop=0.0,
        embd_pdrop=0.0,
        attn_pdrop=0.0,
        bos_token_id=None,
        eos_token_id=None,
    )
)
model.loss_type = "ForCausalLM"  # Without this, `transformers` warns that it had to guess.

test_games = load_games("test", 300)
truth = othello.next_move_distribution(test_games, VARIANT)
test_boards = othello.mine_theirs(test_games, VARIANT, perspective="just_moved")
probe_games = load_games("board_train", arguments.probe_games)
probe_boards = othello.mine_theirs(probe_games, VARIANT, perspective="just_moved")
probe_targets = probe_boards[..., None] == SQUARE_STATES  # one-hot

# Measure the baselines before training.
untrained_scores = score_model()
print_scores("floor: any token", untrained_scores.floor)
print_scores("floor: any empty square", untrained_scores.empty_square_floor)
print_scores("step 0", untrained_scores)
untrained_accuracy = accuracy_by_square(probe_test_boards()).mean()
commonest_states = SQUARE_STATES[probe_targets.sum(axis=0).argmax(axis=-1)]
commonest_accuracy = accuracy_by_square(commonest_states).mean()

# Muon trains the blocks' matrices, and AdamW trains everything else.
matrices = [weight for weight in model.transformer.h.parameters() if weight.ndim == 2]
matrix_ids = {id(weight) for weight in matrices}
others = [weight for weight in model.parameters() if id(weight) not in matrix_ids]
optimizers = [Muon(matrices, {"lr": 0.02}), torch.optim.AdamW(others, lr=3e-3, weight_decay=0)]
schedules = [
    get_linear_schedule_with_warmup(optimizer, WARMUP_STEPS, arguments.steps)
    for optimizer in optimizers
]
train = synthsets.view("metaothello", VARIANT, "train", rows=BATCH_SIZE * arguments.steps)
for step, batch in enumerate(DataLoader(train.batch(BATCH_SIZE), batch_size=None), start=1):
    seqs = batch["seqs"].long()
    loss = model.train()(seqs, labels=seqs.masked_fill(seqs == PAD_TOKEN, -100)).loss
    loss.backward()
    for optimizer, schedule in zip(optimizers, schedules, strict=True):
        optimizer.step()
        schedule.step()
    model.zero_grad()
    if step % 1000 == 0 or step == arguments.steps:
        print_scores(f"step {step}", score_model())

probed_boards = probe_test_boards()
accuracy = accuracy_by_square(probed_boards)
print(
    f"probe accuracy {accuracy.mean():.3f} (on the untrained model {untrained_accuracy:.3f}; "
    f"each square's commonest state at that slot {commonest_accuracy:.3f})"
)

# Draw a typical game: the one with the median probability on legal moves at the shown slot.
game = np.argsort(score_model().legal_probability[:, SHOWN_SLOT])[len(test_games) // 2]
position = (game, SHOWN_SLOT)
settings = {
    "variant": VARIANT,
    "last_move": test_games[position],
    "player": othello.players(test_games, VARIANT, perspective="just_moved")[position],
}
figure, (left, middle, right) = pyplot.subplots(ncols=3, figsize=(11.5, 3.8), layout="constrained")
next_move = next_move_probabilities(test_games)[position]
othello.plot_board(test_boards[position], next_move, ax=left, **settings)
left.set_title("board, and the model's next move")
othello.plot_board(probed_boards[position], ax=middle, **settings)
middle.set_title("board as the probe reads it")
othello.plot_board(shading=accuracy, ax=right, cmap="viridis")
right.set_title("probe accuracy")
figure.savefig(arguments.picture, dpi=80)
