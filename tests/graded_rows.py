"""Tables of results for the report's tests."""


def graded(right_by_length, rows=100, **columns):
    """For each length, make `rows` results, of which the first so many are right."""
    return [
        {"corpus": "c", "task": "t", "floor": 0.1, "length": length, "id": f"row{row}"}
        | {"reward": float(row < right), "depth": row / rows}
        | columns
        for length, right in right_by_length.items()
        for row in range(rows)
    ]


def values(table, *names):
    return table[list(names)].to_numpy().tolist()


def one_line(report):
    """Return what the report prints, without its alignment."""
    return " ".join(str(report).split())
