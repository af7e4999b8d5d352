"""Regenerate the gallery: `python docs/make_gallery.py > docs/gallery.md`."""

import textwrap

from synthsets.cli.main import app

PAGE_WIDTH = 120
INTRODUCTION = (
    "This page shows one row of each [corpus](concepts.md#corpus), as the command `synthsets show` "
    "prints it. The command decodes the row for people to read. Each corpus's card describes the "
    "columns that you get when you [load](loading.md) it."
)
# From the arguments of `synthsets show` to the text that explains its output.
EXAMPLES = {
    "zoology_multihop N8-H4-V4096": (
        "Each record links one token to another, and the links form chains. Given a token, the "
        "model must follow its chain to the end. The distance is the number of links to follow."
    ),
    "zoology_mqar L64-N8-V8192": (
        "The row starts with key-value pairs. Each key then appears again among filler tokens, and "
        "the model must give its value."
    ),
    "mad recall-L128-V16 --split test": (
        "This is `recall`, one of MAD's six tasks. The row is a list of key-value pairs. Whenever "
        "a key appears again, the model must give its value. So `1→11 11` is the key 1 with its "
        "target 11, and then the next input token, which is that value."
    ),
    "state_tracking S5-L32": (
        "Each token stands for a permutation of five items. After each token, the model must give "
        "the state, which is the product of all the permutations so far. Tokens and states are "
        "numbered from 0 to 119. The loaded `input_ids` also start with a BOS token, 121, which is "
        "not shown."
    ),
    "metaothello delflank": (
        "A row is one random game of Othello or of a variant. In the variant `delflank`, flanked "
        "discs are removed instead of flipped. The game's 60 turns, called slots, are numbered "
        "from 0."
    ),
    "cogito_probe_arith strict-seq4096-fixed --index 1": (
        "The row starts with arithmetic expressions, and continues with filler words. The "
        "question, after `Q`, asks for the values of four numbered subexpressions of the first "
        "expression. The answer follows `A`, with one token for each digit. In all four Cogito "
        "probes, the last line gives the information in the answer, in bits, and the answer's "
        "distance from the text that it depends on."
    ),
    "cogito_probe_bits seq1024": (
        "The row starts with key-value pairs, and continues with filler words. The question, after "
        "`Q`, lists several keys. The answer, after `A`, lists their values."
    ),
    "cogito_probe_bind strict-seq1024": (
        "The row starts with facts about people, such as their places and their friends. The words "
        "are arbitrary labels, so `garden` is a person here and `guard` is a place. This question "
        "names four people, and asks for the place of each one's friend."
    ),
    "cogito_probe_props strict-seq1024": (
        "Each sentence says who dropped which object, in what colour and where. The words are "
        "arbitrary labels here too. This question names four objects, and asks who dropped each."
    ),
    "cogito_text_world id-seq1024 --index 4": (
        "A row is an English text in which facts about invented people are scattered among filler "
        "sentences. This question needs three of the facts. The last line gives the row's "
        "[floor](concepts.md#floor), and where the evidence for the answer starts, as a fraction "
        "of the text's length."
    ),
    "extremal salem_spencer --index 25": (
        "A Salem-Spencer set contains no three evenly spaced numbers, such as 2, 5 and 8. A row "
        "lists all the largest such sets within 1 to n. For n = 26 there are two, of 11 numbers "
        "each. A `#` marks a number that is in the set."
    ),
}

print("# Gallery\n\n<!-- docs/make_gallery.py generates this page. -->\n")
print(textwrap.fill(INTRODUCTION, PAGE_WIDTH))
for command, explanation in EXAMPLES.items():
    arguments = command.split()
    print(f"\n## {arguments[0]}\n")
    print(textwrap.fill(explanation, PAGE_WIDTH))
    print(f"\n```text\n$ synthsets show {command}", flush=True)
    app(["show", *arguments], standalone_mode=False)
    print("```")
