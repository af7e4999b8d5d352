"""What several of the text world's test files share."""

import synthsets

CORPUS = "cogito_text_world"
NAME = r"[A-Z][aeiou](?:[a-z][aeiou]){2}\b"


def split_of(config):
    return "train" if config.startswith("train") else "test"


def first_rows(config, count=28, **options):
    return synthsets.generate(CORPUS, config, split_of(config), range(count), **options).to_pylist()
