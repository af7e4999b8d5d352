"""Draws keys, their values, and which are asked."""

from synthsets.probes.generating.deal import Deal, Json, json_list, pick
from synthsets.probes.generating.render import Problems


def deal_pairs(deal: Deal) -> Problems:
    count, questions, pools = deal.shape
    if deal.strict:
        keys, values = deal.evenly("keys"), deal.evenly("values")
    else:
        keys, values = deal.distinct("keys"), deal.free("values")
    asked = deal.asked()
    query, answer = pick(keys, asked), pick(values, asked)

    def meta() -> dict[str, Json | int]:
        order = keys.argsort(axis=1)
        return {
            "content_fingerprint": json_list('"#=#"', pick(keys, order), pick(values, order)),
            "n_values": pools["values"],
            "query_keys": json_list('"#"', query),
            "query_values": json_list('"#"', answer),
            "redundancy": 1,
        }

    return deal.problems(
        deal.write("key K val V .", K=keys, V=values),
        0,
        query,
        answer,
        5 * (asked.max(axis=1) + 1),
        lambda: deal.surprisal(answer, count // pools["values"]) if deal.strict else 5 * questions,
        meta,
    )
