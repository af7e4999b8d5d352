"""Refuses a PyTorch `DataLoader` that reads a curriculum out of order.

A `DataLoader` indexes a dataset just as a user does, so only the call stack tells them apart. This
module holds all that we assume about PyTorch's internals: each pass over the data, in each worker,
makes a new fetcher object, and that object indexes the dataset.
"""

import inspect
from collections.abc import Sized
from dataclasses import dataclass, field
from weakref import WeakKeyDictionary

FETCHER_MODULE = "torch.utils.data._utils.fetch"
# These may stand between a fetcher and us: a view's own methods, `Subset` and `ConcatDataset`.
FORWARDING_MODULES = ("synthsets.loading.", "torch.utils.data.")


@dataclass
class _Progress:
    """How far one pass of a `DataLoader`, or of one of its workers, has read."""

    length: int
    first_position: int
    last_request: list[int] = field(default_factory=list)
    has_padded: bool = False

    def advance(self, positions: list[int]) -> bool:
        """Record a request, and return whether the reading is still in order.

        Any step forward is in order, because ranks, workers and resumed runs all skip rows.
        """
        if positions == self.last_request:  # GRPO samples each batch several times
            return True
        previous = self.last_request[-1] if self.last_request else self.first_position
        self.last_request = positions
        for position in positions:
            # A longer step back is a sampler that has reached the end, and starts again.
            if 0 < previous - position < self.length / 2:
                # A distributed sampler fills the last batches with the first rows. In a small
                # dataset that is a short step, but it happens once, and returns to the start.
                if self.has_padded or position > self.first_position:
                    return False
                self.has_padded = True
            previous = position
        return True


# By fetcher, and then by the id of the curriculum that it reads.
_progress: WeakKeyDictionary[object, dict[int, _Progress]] = WeakKeyDictionary()


def _calling_fetcher() -> object | None:
    """Return the `DataLoader`'s fetcher that is indexing us, or None if a user's code is."""
    frame = inspect.currentframe()
    while frame is not None:
        module = str(frame.f_globals.get("__name__"))
        if not module.startswith(FORWARDING_MODULES):
            return None
        if module == FETCHER_MODULE and frame.f_code.co_name == "fetch":
            return frame.f_locals.get("self")
        frame = frame.f_back
    return None


def refuse_shuffled_loader(curriculum: Sized, positions: list[int]) -> None:
    """Raise `ValueError` if a `DataLoader` asks for these positions, and out of order."""
    fetcher = _calling_fetcher()
    if fetcher is None or not positions:
        return
    by_curriculum = _progress.setdefault(fetcher, {})
    progress = by_curriculum.setdefault(id(curriculum), _Progress(len(curriculum), positions[0]))
    if not progress.advance(positions):
        raise ValueError(
            "a DataLoader is reading this curriculum out of order, which mixes its stages; give "
            'TrainingArguments train_sampling_strategy="sequential", or give the DataLoader or '
            "its sampler shuffle=False. If you do want the stages mixed, call .shuffle(seed) on "
            "the curriculum"
        )
