"""Reading the text and CSV files that users save."""

import io
import re
from pathlib import Path
from typing import Any

import pandas as pd
import pyarrow as pa

SEPARATORS = ",;\t|"


def read_text(path: Path) -> str:
    """Read a UTF-8 file, and decompress it if its name ends in a suffix such as `.gz`."""
    with pa.input_stream(str(path)) as file:
        try:
            return str(file.read().decode("utf-8-sig"))
        except UnicodeDecodeError as error:
            raise ValueError(f"it is not UTF-8, so save it as that ({error})") from None


def header_line(text: str) -> str:
    """Return the first line that is not empty."""
    return re.split(r"[\r\n]", text.lstrip("\r\n"), maxsplit=1)[0]


def parse_csv(text: str, **options: Any) -> pd.DataFrame:
    """Call `pandas.read_csv` with the separator that the header line uses most often."""
    separator = max(SEPARATORS, key=header_line(text).count)
    return pd.read_csv(io.StringIO(text), sep=separator, skipinitialspace=True, **options)
