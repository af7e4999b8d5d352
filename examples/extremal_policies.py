"""Play the Salem-Spencer game with a policy that does nothing, a random one and a greedy one."""

import argparse
import random
from collections.abc import Callable

import synthsets
from synthsets.extremal import Action, Game, sample_roots, score

# The greedy policy starts no new removals when fewer turns than this are left.
MIN_TURNS_TO_REMOVE = 10

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--games", type=int, default=300)
parser.add_argument("--max-n", type=int, default=60)
arguments = parser.parse_args()
rng = random.Random(0)


def idle(game: Game) -> Action:
    return Action("DONE")


def at_random(game: Game) -> Action:
    return rng.choice(game.legal_actions())


def greedy(game: Game) -> Action:
    """Add whenever possible; otherwise remove at random, or stop late in the game."""
    *edits, done = game.legal_actions()
    additions = [action for action in edits if action.kind == "ADD"]
    if not additions and (game.solved or game.remaining < MIN_TURNS_TO_REMOVE):
        return done
    return rng.choice(additions or edits)


def play(root: dict[str, object], policy: Callable[[Game], Action]) -> list[int]:
    game = Game(root)
    while not game.done:
        game.step(policy(game))
    return game.state


all_roots = synthsets.load("extremal", "gemma4_ssset_roots", split="train", max_n=arguments.max_n)
roots = sample_roots(all_roots, arguments.games)
for policy in (idle, at_random, greedy):
    scores = score(roots, [play(root, policy) for root in roots])
    print(
        f"{policy.__name__:<10} optimal {scores.optimal:.3f}  gain {scores.gain:.3f}  "
        f"size ratio {scores.size_ratio:.3f} (doing nothing {scores.size_ratio_floor:.3f})"
    )
