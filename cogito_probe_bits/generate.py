"""Draws keys, their values, and which are asked."""

from synthsets.probes.deal import Deal, Hand, pick
from synthsets.probes.strings import Part, json_list, quoted


def deal_pairs(deal: Deal) -> Hand:
    count, questions, pools = deal.shape
    if deal.strict:
        keys, values = deal.evenly("keys"), deal.evenly("values")
    else:
        keys, values = deal.distinct("keys"), deal.free("values")
    asked = deal.asked()
    query, answer = pick(keys, asked), pick(values, asked)

    def meta() -> dict[str, Part]:
        order = keys.argsort(axis=1)
        pairs = quoted(deal.spell(pick(keys, order)), "=", deal.spell(pick(values, order)))
        return {
            "content_fingerprint": json_list(pairs, count),
            "n_values": pools["values"],
            "query_keys": json_list(quoted(deal.spell(query)), questions),
            "query_values": json_list(quoted(deal.spell(answer)), questions),
            "redundancy": 1,
        }

    return Hand(
        deal.write("key K val V .", K=keys, V=values),
        0,
        query,
        answer,
        5 * (asked.max(axis=1) + 1),
        lambda: deal.surprisal(answer, count // pools["values"]) if deal.strict else 5 * questions,
        meta,
    )
