"""For each rule of the probes' validators, a row that breaks it and is otherwise sound."""

import json
import re

import pytest
from reference_impl import cogito, cogito_siblings

import synthsets
from synthsets._core.registry import builder_class

SEED = 20260916
GPT2 = "openai-community/gpt2"


def recipe(family, config, **options):
    return builder_class(f"cogito_probe_{family}").recipe(config, **options)


def refuses(builder, row, rule):
    """Among good rows of two cells, so that the row's number is tested too."""
    good = builder.table("train", [0, builder.num_rows("train") - 1, 1]).to_pylist()
    with pytest.raises(synthsets.InvalidRow, match=f"^row 3: .*{re.escape(rule)}"):
        builder.validate([*good, row])


def row_of(builder, task=None):
    rows = builder.table("train", range(30)).to_pylist()
    return next(row for row in rows if task in (None, row["task"]))


def rewritten(builder, row, filler=None, evidence=None, **changes):
    """With other facts, query or answer, and every position and text to match."""
    vocabulary = builder.vocabulary
    parts = {"facts": "".join(row["context"].rpartition(".")[:2]), **row}
    facts, query, answer = (
        changes.get(name, str)(parts[name]).split() for name in ("facts", "query", "answer")
    )
    ids = vocabulary.words | vocabulary.named | vocabulary.symbols
    return cogito.frame(
        row["id"],
        row["task"],
        row["seed"],
        (facts, query, answer),
        evidence or row["evidence_end"] - (vocabulary.bos is not None),
        row["prize_bits"],
        row["meta"],
        (ids, filler or builder.drawn_words("train")[:64], vocabulary.bos),
    )


def at(values, place, value):
    changed = list(values)
    changed[place] = value
    return changed


def with_filler_id(row, token):
    return {
        "input_ids": [token if old == row["input_ids"][-40] else old for old in row["input_ids"]]
    }


def with_filler_word(row, word):
    old = row["text"].split()[-40]
    texts = {name: row[name].replace(f" {old} ", f" {word} ") for name in ("text", "context")}
    return with_filler_id(row, 100_000) | texts


COLUMN_FAULTS = {
    "seq_len and variant must belong": lambda row: {"variant": "other"},
    "input_ids must hold seq_len": lambda row: {"input_ids": row["input_ids"][1:]},
    "labels must hold seq_len": lambda row: {"labels": [*row["labels"], -100]},
    "attention_mask must hold seq_len": lambda row: {"attention_mask": row["attention_mask"][1:]},
    "id must name": lambda row: {"id": row["id"].replace("train", "test")},
    "seed must not be negative": lambda row: {"seed": -1},
    "family must be": lambda row: {"family": "other"},
    "task must be": lambda row: {"task": "other"},
    "rung must be": lambda row: {"rung": "seq1"},
    **{
        f"{name} must be": lambda row, name=name: {name: row[name] + 1}
        for name in ("n_tokens", "answer_start", "answer_end", "evidence_end", "gap")
    },
    "prize_bits must be": lambda row: {"prize_bits": row["prize_bits"] + 0.001},
    "meta must be": lambda row: {"meta": row["meta"].replace('"n_items": ', '"n_items": 1')},
    "context must spell": lambda row: {"context": row["context"] + "s"},
    "text must spell": lambda row: {"text": row["text"].replace(" A ", " a ")},
    "query must be": lambda row: {"query": row["query"] + " "},
    "answer must be": lambda row: {"answer": ""},
    "labels must be": lambda row: {"labels": at(row["labels"], 0, row["input_ids"][0])},
    "attention_mask must be all 1": lambda row: {"attention_mask": at(row["attention_mask"], 9, 0)},
    "must end with a query, A": lambda row: {"input_ids": at(row["input_ids"], -1, 13)},
    "a word must be of lower-case letters": lambda row: with_filler_word(row, "END"),
}


@pytest.mark.parametrize("family", ["arith", "bind"])
@pytest.mark.parametrize("rule", COLUMN_FAULTS)
def test_each_column_is_checked(family, rule):
    builder = recipe(family, "seq512")
    row = row_of(builder)
    refuses(builder, row | COLUMN_FAULTS[rule](row), rule)


@pytest.mark.network
@pytest.mark.parametrize("family", ["arith", "bits"])
def test_the_filler_is_a_cycle_of_the_tokenizers_words(family):
    builder = recipe(family, "seq512")
    row, filler = row_of(builder), builder.drawn_words("train")[:64]
    assert rewritten(builder, row) == row
    builder.validate([row | with_filler_word(row, "zzz"), rewritten(builder, row, filler[::-1])])
    builder.validate([row | {"meta": json.dumps(json.loads(row["meta"]), indent=1)}])
    refuses(builder, row | {"meta": "[" * 10**5}, "meta must be")
    for token in (-100, -1, 128_256, 10**9):
        refuses(builder, row | with_filler_id(row, token), "from 0 to 128,255")
    for word in (filler[0], "END"):
        refuses(builder, rewritten(builder, row, at(filler, 9, word)), "a cycle of 64 different")
    refuses(builder, row | {"input_ids": at(row["input_ids"], -40, 279)}, "a cycle of 64")

    builder = recipe(family, "seq512", tokenizer=GPT2)
    row = row_of(builder)
    refuses(builder, row | {"input_ids": at(row["input_ids"], 0, 262)}, "open with the tokenizer's")
    refuses(builder, row | with_filler_id(row, 50256), "hold no other")


def last_expression(text):
    return {"facts": lambda facts: facts.rsplit(".", 2)[0] + " ".join(f".{text}.")}


@pytest.mark.parametrize(
    ("config", "task", "changes", "rule"),
    [
        ("seq512", None, last_expression("(1+2]"), "its own kind of closer"),
        ("seq512", None, last_expression("((9*9)+((9+9)+1))"), "from -99 to 99"),
        ("seq512", None, last_expression("((0-(9*9))-((9+9)+1))"), "from -99 to 99"),
        ("seq512", None, last_expression("(1(2)"), "an operator between them"),
        ("seq512", None, last_expression("((((1+1)+1)+1)+1)"), "within max_depth"),
        ("seq512", None, last_expression("7"), "a tree of bracketed digits"),
        ("seq512", None, last_expression("(1+2)3"), "end at its last closer"),
        ("seq512", None, last_expression("(1+2).(3+4)"), "must hold 4 expressions"),
        ("seq512", "eval", {"query": lambda _: "Q 0"}, "open with Q eval"),
        ("seq512", "eval", {"query": lambda _: "Q eval 0"}, "must be 'Q eval'"),
        ("seq512", "match", {"query": lambda _: "Q match 1"}, "must be 'Q match 0'"),
        ("seq512", "subexpr", {"query": lambda query: query + " 0 ."}, "list 2 indices"),
        ("seq512", "subexpr", {"query": lambda query: "Q sub 0 " + query[5:]}, "list 2 indices"),
        ("seq512", "subexpr", {"query": lambda _: "Q sub 0 . 0 ."}, "different nodes"),
        ("seq512", "subexpr", {"query": lambda _: "Q sub 0 . 7 ."}, "different nodes"),
        ("seq512", "subexpr", {"answer": lambda answer: answer + " 0"}, "the answer to the query"),
        (
            "strict-seq512",
            None,
            {"facts": lambda facts: "( 1 + 2 ) ." + facts.partition(".")[2], "evidence": 5},
            "16 to 32 operators",
        ),
    ],
)
def test_ariths_rules(config, task, changes, rule):
    builder = recipe("arith", config)
    row = row_of(builder, task)
    builder.validate([rewritten(builder, row, **last_expression("((9*9)+(9+9))"))])
    refuses(builder, rewritten(builder, row, **changes), rule)


def test_the_rules_of_twins():
    builder = recipe("arith", "seq512", evidence="removed")
    row = row_of(builder)
    for facts in (
        lambda facts: "the " + facts.split(" ", 1)[1],
        lambda _: row_of(recipe("arith", "seq512"))["context"].rpartition(".")[0] + ".",
    ):
        refuses(builder, rewritten(builder, row, facts=facts), "filler must replace the first")
    refuses(builder, row | {"meta": "{}"}, "holds glued")

    builder = recipe("bits", "seq512", evidence="removed")
    row = row_of(builder)
    refuses(builder, row_of(recipe("bits", "seq512")), "filler must replace every fact")
    for meta in ("{}", row["meta"].replace("=", "", 1), row["meta"].replace("=", "zz=", 1)):
        refuses(builder, row | {"meta": meta}, "meta must hold content_fingerprint")
    for end in (row["evidence_end"] - 1, 35, 85):
        moved = {"evidence_end": end, "gap": row["answer_start"] - end}
        refuses(builder, row | moved, "where a fact ended")


def unasked(problem):
    return [item for j, item in enumerate(problem["items"]) if j not in problem["asked"]]


def repeat(slot):
    def edit(problem):
        first, second = (unasked(problem) or problem["items"])[:2]
        second[slot] = first[slot]

    return edit


def put(slot, word):
    return lambda problem: problem["items"][0].update({slot: word(problem["items"])})


def swap_friends(problem):
    first, second = problem["items"][:2]
    first["F"], second["F"] = second["F"], first["F"]


def many_values(problem):
    for item, word in zip(problem["items"], recipe("bits", None).vocabulary.named, strict=False):
        item["V"] = word


@pytest.mark.parametrize(
    ("family", "config", "edit", "rule"),
    [
        ("bits", "seq512", repeat("K"), "the keys must all differ"),
        ("props", "seq512", repeat("O"), "the objects must all differ"),
        ("bind", "seq512", repeat("J"), "the jobs must all differ"),
        ("bind", "seq512", repeat("C"), "the colours must all differ"),
        ("bind", "strict-seq512", repeat("P"), "the places must all differ"),
        ("bits", "strict-seq512", repeat("V"), "32 values equally often"),
        ("bind", "strict-seq512", repeat("C"), "16 colours equally often"),
        ("props", "strict-seq512", repeat("N"), "16 names equally often"),
        ("bits", "seq8192", many_values, "at most 32 values"),
        ("props", "seq512", put("P", lambda items: items[1]["C"]), "two kinds of slot"),
        (
            "bits",
            "seq512",
            put("V", lambda _: recipe("bits", None).drawn_words("train")[5]),
            "a slot and the filler",
        ),
        ("bind", "seq512", put("J", lambda _: "hop"), "must have the form"),
        ("bind", "seq512", swap_friends, "one ring through everyone"),
        ("bind", "strict-seq512", swap_friends, "one ring through everyone"),
        ("bind", "strict-seq512", repeat("F"), "one ring through everyone"),
        (
            "bind",
            "strict-seq512",
            lambda problem: unasked(problem)[0].update(F="maybe"),
            "one of the people",
        ),
        ("bits", "seq512", lambda problem: problem["asked"].pop(), "the answer must be 8 words"),
        (
            "bits",
            "seq512",
            lambda p: p.update(asked=at(p["asked"], 0, p["asked"][1])),
            "words of the query must all differ",
        ),
        (
            "props",
            "seq512",
            lambda problem: problem.update(task="prop_place"),
            "the query must be Q color, and 6",
        ),
        (
            "props",
            "seq512",
            lambda p: p["sentences"].append(p["sentences"][0]),
            "open with 8 facts",
        ),
    ],
)
def test_the_siblings_rules_of_facts(family, config, edit, rule):
    builder = recipe(family, config)
    cell, strict = builder.config.cells[0], builder.config.strict
    row = cogito_siblings.row(
        family, *cell, "train", SEED, 2, builder.vocabulary, strict, False, edit
    )
    refuses(builder, row, rule)


def other_subject(facts):
    words = facts.split()
    first, second = [place for place, word in enumerate(words) if word == "color"][:2]
    return " ".join(at(words, first - 1, words[second - 1]))


def swapped(answer):
    return " ".join(answer.split()[::-1])


@pytest.mark.parametrize(
    ("family", "config", "changes", "rule"),
    [
        ("bits", "seq512", {"facts": lambda facts: facts.replace("val ", "key ", 1)}, "the form"),
        ("bind", "seq512", {"facts": other_subject}, "must have the form"),
        ("bind", "strict-seq512", {"facts": other_subject}, "one place, one colour and one friend"),
        (
            "bind",
            "strict-seq512",
            {"facts": lambda facts: facts.replace(" color ", " is ", 1)},
            "one place, one colour",
        ),
        ("props", "seq512", {"query": lambda q: q.rpartition(" ")[0] + " maybe"}, "name items of"),
        *(
            (family, "seq512", {"answer": swapped}, "what the facts say")
            for family in ("bits", "bind", "props")
        ),
    ],
)
def test_the_siblings_rules_of_tokens(family, config, changes, rule):
    builder = recipe(family, config)
    refuses(builder, rewritten(builder, row_of(builder), **changes), rule)


@pytest.mark.parametrize("family", ["bits", "bind", "props"])
def test_rows_in_other_words_pass_even_where_two_ids_share_a_spelling(family):
    builder = recipe(family, "seq512")
    ids, filler, pools = cogito_siblings.words(builder.vocabulary, SEED)
    row = row_of(builder)
    used = {word for pool in pools.values() for word in pool} | set(filler)
    renamed = {ids[word]: 100_000 + number for number, word in enumerate(sorted(used))}
    row |= {
        name: [renamed.get(token, token) for token in row[name]] for name in ("input_ids", "labels")
    }
    row |= {
        name: row[name].replace(f" {filler[1]} ", f" {row['answer'].split()[0]} ")
        for name in ("text", "context")
    }
    builder.validate([row])
    refuses(builder, row | {"context": "short"}, "context must spell")
