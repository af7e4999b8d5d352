"""Draws who dropped which object where, and which objects are asked about."""

from synthsets.probes.generating.deal import Deal, Json, json_list, pick
from synthsets.probes.generating.render import Problems

PROPOSITION = '{"agent": "#", "color": "#", "object": "#", "place": "#"}'


def deal_propositions(deal: Deal) -> Problems:
    count, questions, _ = deal.shape
    objects = deal.evenly("objects") if deal.strict else deal.distinct("objects")
    names, colours, places = map(
        deal.evenly if deal.strict else deal.free, ("names", "colours", "places")
    )
    task = deal.task(3 if deal.strict else 1)  # one choice takes no draw
    asked = deal.asked()
    query, answer = (
        pick(objects, asked),
        pick(task[:, None].choose([colours, names, places]), asked),
    )

    def meta() -> dict[str, Json | int]:
        order = objects.argsort(axis=1)
        by_object = (pick(words, order) for words in (objects, colours, places))
        return {
            "content_fingerprint": json_list('"#=#@#"', *by_object),
            "propositions": json_list(PROPOSITION, names, colours, objects, places),
            "query_objects": json_list('"#"', query),
        }

    return deal.problems(
        deal.write("the N dropped the C O in P .", N=names, C=colours, O=objects, P=places),
        task,
        query,
        answer,
        9 * (asked.max(axis=1) + 1),
        lambda: deal.surprisal(answer, count // 16) if deal.strict else 5 * questions,
        meta,
    )
