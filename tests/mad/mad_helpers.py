"""Small configs of every task, for property tests."""

from hypothesis import strategies as st


@st.composite
def configs_with_options(draw, task):
    """Draw a config near the task's smallest sizes, where its edge cases are."""
    options, ending = {}, ""
    min_length, min_vocabulary, length_step = 4, 4, 2
    if task in ("recall", "noisy", "fuzzy"):
        options["train_labels"] = draw(st.sampled_from(["next", "answers"]))
    if task == "noisy":
        options["noise_tokens"] = draw(st.integers(1, 5))
        min_vocabulary += options["noise_tokens"]
        ending = f"-P{draw(st.sampled_from([1, 40, 99]))}"
    elif task == "fuzzy":
        keys, values = draw(st.integers(1, 4)), draw(st.integers(1, 4))
        options |= {"key_tokens": keys, "value_tokens": values}
        min_length, length_step = 2 * (keys + values) + 1, 1
        min_vocabulary = max(4, 2 * keys + 1, 2 * values)
    elif task == "copy":
        count = draw(st.integers(1, 9))
        min_length, length_step, ending = 2 * count + 2, 1, f"-C{count}"
    elif task == "compress":
        min_length, length_step = 2, 1
    elif task == "memorize":
        options["map_seed"] = draw(st.integers(0, 2**63 - 1))
    length = min_length + length_step * draw(st.sampled_from([0, 1, 7, 50]))
    vocabulary = min_vocabulary + draw(st.sampled_from([0, 1, 6, 300]))
    return f"{task}-L{length}-V{vocabulary}{ending}", options
