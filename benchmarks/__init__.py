"""Each figure beside its peer, in one run: `python -m benchmarks [NAME...]`."""

import sys
from pathlib import Path

# The plain peers are the tests' twins. `tests.twins` would not do: some wheels install a `tests`.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
