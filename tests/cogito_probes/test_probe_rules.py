"""For each rule of the probes' validators, a row that breaks it and is otherwise valid."""

import json
import re

import pytest
from probe_helpers import DEFAULT_SEED, GPT2, WORD_FAMILIES, make_builder
from reference_impl import cogito, cogito_words

import synthsets

IN_FILLER = -40  # a position that holds filler, in a row of 512 tokens
UNLISTED_ID = 100_000  # the default tokenizer has this id, but its shipped table does not
DOT_ID = 13
THE_ID = 279


def assert_refused(builder, row, rule):
    """Validate the row after three valid ones, of two variants, to test the reported number too."""
    valid = builder.table("train", [0, builder.num_rows("train") - 1, 1]).to_pylist()
    with pytest.raises(synthsets.InvalidRow, match=f"^row 3: .*{re.escape(rule)}"):
        builder.validate([*valid, row])


def valid_row(builder, task=None):
    rows = builder.table("train", range(30)).to_pylist()
    return next(row for row in rows if task in (None, row["task"]))


def filler_words(builder):
    return builder.drawn_words("train")[:64]


def facts_text(row):
    return "".join(row["context"].rpartition(".")[:2])


def rewrite(builder, row, filler=None, evidence_tokens=None, **edits):
    """Return the row with some parts changed, and every position and text changed to match.

    `edits` may have the keys `facts`, `query` and `answer`. Each is a function of that part's text.
    """
    parts = {"facts": facts_text(row), "query": row["query"], "answer": row["answer"]}
    for name, edit in edits.items():
        parts[name] = edit(parts[name])
    vocabulary = builder.vocabulary
    ids = vocabulary.words | vocabulary.named | vocabulary.symbols
    bos_tokens = 0 if vocabulary.bos is None else 1
    return cogito.make_columns(
        row_id=row["id"],
        task=row["task"],
        seed=row["seed"],
        facts=parts["facts"].split(),
        query=parts["query"].split(),
        answer=parts["answer"].split(),
        evidence_tokens=evidence_tokens or row["evidence_end"] - bos_tokens,
        prize_bits=row["prize_bits"],
        meta=row["meta"],
        tokens=cogito.Tokens(ids, filler or filler_words(builder), vocabulary.bos),
    )


def replace_at(values, index, value):
    changed = list(values)
    changed[index] = value
    return changed


def change_token(row, position, token):
    return {"input_ids": replace_at(row["input_ids"], position, token)}


def change_filler_id(row, new_id):
    """Return `input_ids` with another id for one of the filler's words, wherever that occurs."""
    old_id = row["input_ids"][IN_FILLER]
    return {"input_ids": [new_id if token == old_id else token for token in row["input_ids"]]}


def change_filler_word(row, new_word):
    """Return the ids and the texts, with one of the filler's words replaced by an unlisted one."""
    old_word = row["text"].split()[IN_FILLER]
    texts = {
        name: row[name].replace(f" {old_word} ", f" {new_word} ") for name in ("text", "context")
    }
    return change_filler_id(row, UNLISTED_ID) | texts


def add_one_to(name):
    return lambda row: {name: row[name] + 1}


# The rules that every probe shares. For each, a function that returns the columns to change.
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
    "n_tokens must be": add_one_to("n_tokens"),
    "answer_start must be": add_one_to("answer_start"),
    "answer_end must be": add_one_to("answer_end"),
    "evidence_end must be": add_one_to("evidence_end"),
    "gap must be": add_one_to("gap"),
    "prize_bits must be": lambda row: {"prize_bits": row["prize_bits"] + 0.001},
    "meta must be": lambda row: {"meta": row["meta"].replace('"n_items": ', '"n_items": 1')},
    "context must spell": lambda row: {"context": row["context"] + "s"},
    "text must spell": lambda row: {"text": row["text"].replace(" A ", " a ")},
    "query must be": lambda row: {"query": row["query"] + " "},
    "answer must be": lambda row: {"answer": ""},
    "labels must be": lambda row: {"labels": replace_at(row["labels"], 0, row["input_ids"][0])},
    "attention_mask must be all 1": lambda row: {
        "attention_mask": replace_at(row["attention_mask"], 9, 0)
    },
    "must end with a query, A": lambda row: change_token(row, -1, DOT_ID),
    "a word must be of lower-case letters": lambda row: change_filler_word(row, "END"),
}


@pytest.mark.parametrize("family", ["arith", "bind"])
@pytest.mark.parametrize("rule", COLUMN_FAULTS)
def test_each_column_is_checked(family, rule):
    builder = make_builder(family, "seq512")
    row = valid_row(builder)
    assert_refused(builder, row | COLUMN_FAULTS[rule](row), rule)


@pytest.mark.parametrize("family", ["arith", "bits"])
def test_meta_is_compared_as_json(family):
    builder = make_builder(family, "seq512")
    row = valid_row(builder)
    builder.validate([row | {"meta": json.dumps(json.loads(row["meta"]), indent=1)}])
    assert_refused(builder, row | {"meta": "[" * 10**5}, "meta must be")


@pytest.mark.parametrize("family", ["arith", "bits"])
def test_the_filler_is_a_cycle_of_the_tokenizers_words(family):
    builder = make_builder(family, "seq512")
    row = valid_row(builder)
    filler = filler_words(builder)
    assert rewrite(builder, row) == row
    builder.validate([row | change_filler_word(row, "zzz"), rewrite(builder, row, filler[::-1])])

    for token in (-100, -1, 128_256, 10**9):
        assert_refused(builder, row | change_filler_id(row, token), "from 0 to 128,255")
    for word in (filler[0], "END"):
        bad_row = rewrite(builder, row, replace_at(filler, 9, word))
        assert_refused(builder, bad_row, "a cycle of 64 different")
    assert_refused(builder, row | change_token(row, IN_FILLER, THE_ID), "a cycle of 64")


@pytest.mark.network
@pytest.mark.parametrize("family", ["arith", "bits"])
def test_a_row_has_one_bos_at_its_start(family):
    builder = make_builder(family, "seq512", tokenizer=GPT2)
    row = valid_row(builder)
    word_id = row["input_ids"][IN_FILLER]
    assert_refused(builder, row | change_token(row, 0, word_id), "open with the tokenizer's")
    assert_refused(builder, row | change_filler_id(row, builder.vocabulary.bos), "hold no other")


# The rules of arith.


def last_expression(text):
    """Return an edit that replaces the row's last expression."""
    return {"facts": lambda facts: facts.rsplit(".", 2)[0] + " ".join(f".{text}.")}


@pytest.mark.parametrize(
    ("config", "task", "edits", "rule"),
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
            {"facts": lambda facts: "( 1 + 2 ) ." + facts.partition(".")[2], "evidence_tokens": 5},
            "16 to 32 operators",
        ),
    ],
)
def test_ariths_rules(config, task, edits, rule):
    builder = make_builder("arith", config)
    row = valid_row(builder, task)
    builder.validate([rewrite(builder, row, **last_expression("((9*9)+(9+9))"))])  # exactly 99
    assert_refused(builder, rewrite(builder, row, **edits), rule)


def test_the_rules_of_ariths_control_rows():
    builder = make_builder("arith", "seq512", evidence="removed")
    row = valid_row(builder)
    original_facts = facts_text(valid_row(make_builder("arith", "seq512")))
    other_first_word = rewrite(builder, row, facts=lambda facts: "the " + facts.split(" ", 1)[1])
    with_evidence = rewrite(builder, row, facts=lambda _: original_facts)
    for bad_row in (other_first_word, with_evidence):
        assert_refused(builder, bad_row, "filler must replace the first")
    assert_refused(builder, row | {"meta": "{}"}, "holds glued")


# The rules of the probes whose facts are words.


def test_the_rules_of_the_word_probes_control_rows():
    builder = make_builder("bits", "seq512", evidence="removed")
    row = valid_row(builder)
    with_evidence = valid_row(make_builder("bits", "seq512"))
    assert_refused(builder, with_evidence, "filler must replace every fact")
    for meta in ("{}", row["meta"].replace("=", "", 1), row["meta"].replace("=", "zz=", 1)):
        assert_refused(builder, row | {"meta": meta}, "meta must hold content_fingerprint")
    # The evidence must be from 8 to 16 whole facts, of 5 tokens each.
    for end in (row["evidence_end"] - 1, 7 * 5, 17 * 5):
        moved = {"evidence_end": end, "gap": row["answer_start"] - end}
        assert_refused(builder, row | moved, "where a fact ended")


# Each of these edits a `Problem` of the reference implementation, before it becomes a row.


def unasked_items(problem):
    return [item for index, item in enumerate(problem.items) if index not in problem.asked]


def repeat_word(slot):
    def edit(problem):
        first, second = (unasked_items(problem) or problem.items)[:2]
        second[slot] = first[slot]

    return edit


def use_too_many_values(problem):
    for item, word in zip(problem.items, make_builder("bits").vocabulary.named, strict=False):
        item["V"] = word


def use_a_colour_as_a_place(problem):
    problem.items[0]["P"] = problem.items[1]["C"]


def use_filler_as_a_value(problem):
    problem.items[0]["V"] = filler_words(make_builder("bits"))[5]


def use_a_symbol_as_a_job(problem):
    problem.items[0]["J"] = "hop"


def swap_friends(problem):
    first, second = problem.items[:2]
    first["F"], second["F"] = second["F"], first["F"]


def befriend_a_stranger(problem):
    unasked_items(problem)[0]["F"] = "maybe"


def drop_a_question(problem):
    problem.asked.pop()


def repeat_a_question(problem):
    problem.asked[0] = problem.asked[1]


def ask_a_strict_task(problem):
    problem.task = "prop_place"


def repeat_a_sentence(problem):
    problem.sentences.append(problem.sentences[0])


@pytest.mark.parametrize(
    ("family", "config", "edit", "rule"),
    [
        ("bits", "seq512", repeat_word("K"), "the keys must all differ"),
        ("props", "seq512", repeat_word("O"), "the objects must all differ"),
        ("bind", "seq512", repeat_word("J"), "the jobs must all differ"),
        ("bind", "seq512", repeat_word("C"), "the colours must all differ"),
        ("bind", "strict-seq512", repeat_word("P"), "the places must all differ"),
        ("bits", "strict-seq512", repeat_word("V"), "32 values equally often"),
        ("bind", "strict-seq512", repeat_word("C"), "16 colours equally often"),
        ("props", "strict-seq512", repeat_word("N"), "16 names equally often"),
        ("bits", "seq8192", use_too_many_values, "at most 32 values"),
        ("props", "seq512", use_a_colour_as_a_place, "two kinds of slot"),
        ("bits", "seq512", use_filler_as_a_value, "a slot and the filler"),
        ("bind", "seq512", use_a_symbol_as_a_job, "must have the form"),
        ("bind", "seq512", swap_friends, "one ring through everyone"),
        ("bind", "strict-seq512", swap_friends, "one ring through everyone"),
        ("bind", "strict-seq512", repeat_word("F"), "one ring through everyone"),
        ("bind", "strict-seq512", befriend_a_stranger, "one of the people"),
        ("bits", "seq512", drop_a_question, "the answer must be 8 words"),
        ("bits", "seq512", repeat_a_question, "words of the query must all differ"),
        ("props", "seq512", ask_a_strict_task, "the query must be Q color, and 6"),
        ("props", "seq512", repeat_a_sentence, "open with 8 facts"),
    ],
)
def test_the_word_probes_refuse_a_wrong_problem(family, config, edit, rule):
    builder = make_builder(family, config)
    length, variant = builder.config.buckets[0]
    row = cogito_words.row(
        family,
        length,
        variant,
        split="train",
        seed=DEFAULT_SEED,
        index=2,
        vocabulary=builder.vocabulary,
        strict=builder.config.strict,
        removed=False,
        edit=edit,
    )
    assert_refused(builder, row, rule)


# Each of these edits the text of a finished row.


def give_one_person_two_colours(facts):
    words = facts.split()
    first, second = [index for index, word in enumerate(words) if word == "color"][:2]
    return " ".join(replace_at(words, first - 1, words[second - 1]))


def reverse_words(text):
    return " ".join(text.split()[::-1])


@pytest.mark.parametrize(
    ("family", "config", "edits", "rule"),
    [
        ("bits", "seq512", {"facts": lambda facts: facts.replace("val ", "key ", 1)}, "the form"),
        ("bind", "seq512", {"facts": give_one_person_two_colours}, "must have the form"),
        (
            "bind",
            "strict-seq512",
            {"facts": give_one_person_two_colours},
            "one place, one colour and one friend",
        ),
        (
            "bind",
            "strict-seq512",
            {"facts": lambda facts: facts.replace(" color ", " is ", 1)},
            "one place, one colour",
        ),
        (
            "props",
            "seq512",
            {"query": lambda query: query.rpartition(" ")[0] + " maybe"},
            "name items of",
        ),
        ("bits", "seq512", {"answer": reverse_words}, "what the facts say"),
        ("bind", "seq512", {"answer": reverse_words}, "what the facts say"),
        ("props", "seq512", {"answer": reverse_words}, "what the facts say"),
    ],
)
def test_the_word_probes_refuse_wrong_tokens(family, config, edits, rule):
    builder = make_builder(family, config)
    assert_refused(builder, rewrite(builder, valid_row(builder), **edits), rule)


@pytest.mark.parametrize("family", WORD_FAMILIES)
def test_rows_in_other_words_pass_even_where_two_ids_share_a_spelling(family):
    builder = make_builder(family, "seq512")
    tokens, pools = cogito_words.tokens_and_pools(builder.vocabulary, DEFAULT_SEED)
    words = sorted(set(tokens.filler).union(*pools.values()))
    new_ids = {tokens.ids[word]: UNLISTED_ID + index for index, word in enumerate(words)}
    row = valid_row(builder)
    for name in ("input_ids", "labels"):
        row[name] = [new_ids.get(token, token) for token in row[name]]
    # Spell one word of the filler like a word of the answer.
    for name in ("text", "context"):
        row[name] = row[name].replace(f" {tokens.filler[1]} ", f" {row['answer'].split()[0]} ")
    builder.validate([row])
    assert_refused(builder, row | {"context": "short"}, "context must spell")
