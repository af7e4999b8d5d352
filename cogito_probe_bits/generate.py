"""Sampling keys, their values, and the keys that the query asks about."""

from synthsets.arrays import Array
from synthsets.probes.generating.render import Problems
from synthsets.probes.generating.sampler import JsonTemplate, Sampler, json_list, pick

FACT = "key K val V ."
FACT_TOKENS = len(FACT.split())
BITS_PER_VALUE = 5  # a value is one of 32


def sample_pairs(sampler: Sampler) -> Problems:
    shape = sampler.shape
    if sampler.strict:
        keys = sampler.evenly("keys")
        values = sampler.evenly("values")
    else:
        keys = sampler.distinct("keys")
        values = sampler.free("values")
    asked = sampler.asked()
    query = pick(keys, asked)
    answer = pick(values, asked)

    def prize_bits() -> Array | float:
        if sampler.strict:
            return sampler.surprisal(answer, copies=shape.items // shape.pools["values"])
        return BITS_PER_VALUE * shape.asked

    def meta() -> dict[str, JsonTemplate | int]:
        by_key = keys.argsort(axis=1)
        return {
            "content_fingerprint": json_list('"#=#"', pick(keys, by_key), pick(values, by_key)),
            "n_values": shape.pools["values"],
            "query_keys": json_list('"#"', query),
            "query_values": json_list('"#"', answer),
            "redundancy": 1,
        }

    return sampler.problems(
        facts=sampler.write(FACT, K=keys, V=values),
        task=0,
        query=query,
        answer=answer,
        evidence=FACT_TOKENS * (asked.max(axis=1) + 1),
        prize_bits=prize_bits,
        meta=meta,
    )
