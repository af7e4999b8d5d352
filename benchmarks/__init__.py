"""Times synthsets beside the alternatives, in one run: `python -m benchmarks [NAME...]`."""

import sys
from pathlib import Path

# Some benchmarks compare with the tests' reference implementations. Those cannot be imported as
# `tests.reference_impl`, because some wheels install a package named `tests`.
sys.path.append(str(Path(__file__).parents[1] / "tests"))
