"""Version 1 of the prompts, which asks for all of a row's answers in one list."""

from synthsets.arrays import Row
from synthsets.cogito_probe_arith import guessing
from synthsets.probes.prompting.lists import Wording

INSTRUCTIONS = (
    "Below are arithmetic expressions, one to a line, then filler words to ignore, then a "
    "question about the first expression. Each operation (+, - or *) has its own pair of "
    "brackets, and (), [] and {} mean the same. Write numbers in ordinary decimal digits, with a "
    "minus sign if negative."
)
POSITIONS = "Positions count an expression's characters (brackets, digits and operators) from 0."


def _question(query: guessing.Query) -> str:
    asked = ", ".join(map(str, query.asked))
    if query.task == "eval":
        return "What is the value of the first expression?"
    if query.task == "subexpr":
        about = (
            "is the value of operation" if len(query.asked) == 1 else "are the values of operations"
        )
        return (
            "Number the operations of the first expression from 0 in post-order, that is, in the "
            f"order in which their brackets close. What {about} {asked}?"
        )
    if query.strict:
        return (
            "Number the opening brackets of the first expression from 0, left to right. "
            f"{POSITIONS} At which positions do the opening "
            f"brackets numbered {asked} close?"
        )
    return f"{POSITIONS} At which position does the first bracket of the first expression close?"


def wording(row: Row) -> Wording:
    query = guessing.query_of(row)
    return Wording(
        "\n".join(row["facts"].replace(" ", "").split(".")[:-1]),
        _question(query),
        "number",
        row["answer"].replace(" ", "").split("."),
        guessing.share_floor(query),
    )
