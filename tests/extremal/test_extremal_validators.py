"""For each rule of each validator, a row that breaks it and no other."""

import pytest

import synthsets
from synthsets.extremal import Action
from synthsets.extremal.config import EXCLUSIONS, REPAIRS, ROOTS, RULES, WITNESSES
from synthsets.extremal.messages import turn_prompt, with_reply

ADD = Action("ADD", 5)


# Each of these returns a valid row, unless its arguments change it.


def witness(**changes):
    row = {"n": 4, "optimal_size": 3, "solution_count": 2, "solutions": [[1, 2, 4], [1, 3, 4]]}
    return row | changes


def root(**changes):
    row = {
        "n": 6,
        "state": [2, 3, 5],
        "optimal_size": 4,
        "seed_size": 3,
        "len": 3,
        "cls": "open",
        "required_removals": 0,
        "remaining_gap": 1,
        "shift": 1,
        "source_k": 4,
        "has_add": True,
    }
    return row | changes


def jammed(**changes):
    row = root(n=5, state=[1, 3, 4], shift=0, cls="jammed", has_add=False, required_removals=1)
    return row | changes


def exclusion(**changes):
    return {"n": 5, "state": [1, 2, 4], "root_index": 0, "cohort": "n_balanced"} | changes


def rule(action=ADD, requested=None, text=None, **changes):
    messages = with_reply(turn_prompt(9, [1, 2, 4], 7, requested or action.kind), action)
    if text is not None:
        messages[1]["content"] = text
    row = {
        "n": 9,
        "state": [1, 2, 4],
        "turns_remaining": 7,
        "demonstrated_kind": action.kind,
        "messages": messages,
    }
    return row | changes


def repair(actions=(ADD,), move=None, **changes):
    """Return a repair that plays `actions`, with the fields in `move` changed in every move."""
    state = [1, 2, 4]
    moves = []
    for turn, action in enumerate(actions):
        fields = {
            "messages": with_reply(turn_prompt(5, state, 9 - turn), action),
            "action": action.to_json(),
            "value": action.value,
            "state": state,
            "remaining": 9 - turn,
        }
        moves.append(fields | (move or {}))
        state = sorted(set(state) ^ {action.value})
    row = {"n": 5, "root_index": 0, "initial": [1, 2, 4], "target": state, "horizon": 9}
    return row | {"moves": moves} | changes


VALID = {
    WITNESSES: witness(),
    ROOTS: jammed(),
    EXCLUSIONS: exclusion(),
    RULES: rule(),
    REPAIRS: repair(),
}
BROKEN = {
    WITNESSES: [
        (witness(n=151), "n must be from 1 to 150"),
        (witness(n=0), "n must be from 1 to 150"),
        (witness(solutions=[[1, 2, 4], [1, 2, 3]]), r"the progression \(1, 2, 3\)"),
        (witness(solutions=[[1, 2, 4], [2, 3, 5]]), "from 1 to 4, not 5"),
        (witness(solutions=[[1, 2, 4], [0, 1, 3]]), "from 1 to 4, not 0"),
        (witness(solutions=[[1, 2, 4], [1, 4, 4]]), "repeats an element"),
        (witness(solutions=[[1, 2, 4], [3, 1, 4]]), "rising order"),
        (witness(solutions=[], solution_count=0), "must not be empty"),
        (witness(solutions=[[1, 2, 4], [2, 3]]), "optimal_size elements"),
        (witness(n=5), "not be possible to add a number"),
        (witness(solution_count=3), "must count the sets"),
        (witness(solutions=[[1, 2, 4], [1, 2, 4]]), "listed twice"),
    ],
    ROOTS: [
        (root(n=151), "n must be from 5 to 150"),
        (jammed(state=[1, 2, 3], n=5), "the progression"),
        (root(len=4), "len and seed_size"),
        (root(seed_size=4), "len and seed_size"),
        (root(state=[], len=0, seed_size=0, optimal_size=1), "len and seed_size"),
        (root(optimal_size=5), "one short"),
        (root(remaining_gap=2), "one short"),
        (root(has_add=False), "has_add must say"),
        (jammed(has_add=True), "has_add must say"),
        (root(cls="jammed"), "cls must agree"),
        (root(required_removals=1), "required_removals"),
        (jammed(required_removals=0), "required_removals"),
        (jammed(required_removals=4), "required_removals"),
        (jammed(source_k=5), "shifted by"),
        (root(shift=-1, source_k=6, n=7), "shifted by"),
        (root(source_k=6, n=7, state=[3, 4, 6], shift=2), "shifted by"),
        (root(shift=2), "shifted by"),
        (root(shift=0), "shifted by"),
    ],
    EXCLUSIONS: [
        (exclusion(n=4), "n must be from 5"),
        (exclusion(state=[1, 3, 5]), "the progression"),
        (exclusion(root_index=-1), "root_index must not be negative"),
        (exclusion(cohort="other"), "cohort must be"),
    ],
    RULES: [
        (rule(n=151, text="n = 151, [1, 2, 4], 7 turns"), "n must be from 5"),
        (rule(state=[2, 1, 4]), "rising order"),
        (rule(turns_remaining=0, text="n = 9, [1, 2, 4], 0 turns"), "turns must be"),
        (rule(messages=rule()["messages"][::-1]), "a system, user and reply"),
        (rule(state=[1, 2]), "must give the state"),
        (rule(state=[]), "must give the state"),
        (rule(state=[1, 2], text="Up to 9 you hold 1, 2, 4. 7 turns."), "must give the state"),
        (rule(n=7), "must give n, 7"),
        (rule(turns_remaining=9), "must give turns remaining, 9"),
        (rule(turns_remaining=4, text="Up to 9: {1, 2, 4}"), "must give turns remaining, 4"),
        (rule(Action("SWAP", 5)), "must be ADD, REMOVE or DONE"),
        (rule(Action("ADD", 3)), "illegal: adding 3"),
        (rule(demonstrated_kind="REMOVE"), "demonstrated_kind"),
        (rule(requested="REMOVE"), "that the prompt asks for"),
    ],
    REPAIRS: [
        (repair(root_index=-1), "root_index must not be negative"),
        (repair(initial=[4, 2, 1]), "rising order"),
        (repair(move={"state": [1, 2]}), "move 0 must hold the state"),
        (repair(move={"remaining": 8}), "move 0 must hold the state and the turns"),
        (
            repair(move={"messages": with_reply(turn_prompt(5, [1, 2, 3, 4], 9), ADD)}),
            "give the state",
        ),
        (repair([Action("ADD", 3)]), "illegal: adding 3"),
        (repair(move={"value": 4}), "must be its reply's"),
        (repair(move={"action": Action("REMOVE", 5).to_json()}), "must be its reply's"),
        (repair(target=[1, 2, 3, 4]), "end at the target"),
        (repair([Action("REMOVE", 4)]), "one larger"),
        (repair([Action("REMOVE", 4), Action("ADD", 4), ADD]), "needless move"),
    ],
}


@pytest.mark.parametrize(
    ("config", "row", "message"), [(name, *case) for name in BROKEN for case in BROKEN[name]]
)
def test_the_error_names_the_row_and_the_rule_that_it_breaks(config, row, message):
    with pytest.raises(synthsets.InvalidRow, match=f"^row 1: .*{message}"):
        synthsets.validate("extremal", config, [VALID[config], row, VALID[config]])


def test_prompts_in_other_words_and_open_roots_pass():
    texts = [
        "Up to 9 you hold 1, 2, 4. 7 turns.",
        '{"n": 9, "range": [1, 9], "S": [1,2,4], "t": 7}',
    ]
    synthsets.validate("extremal", RULES, [rule(text=text) for text in texts])
    synthsets.validate("extremal", ROOTS, [root()])
