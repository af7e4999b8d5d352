"""Draws who dropped which object where, and which objects are asked about."""

from synthsets.probes.deal import Deal, Hand, pick
from synthsets.probes.strings import Part, json_list, json_object, quoted


def deal_propositions(deal: Deal) -> Hand:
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

    def meta() -> dict[str, Part]:
        order = objects.argsort(axis=1)
        thing, colour, place = (deal.spell(pick(w, order)) for w in (objects, colours, places))
        slots = {"agent": names, "color": colours, "object": objects, "place": places}
        facts = json_object(**{key: quoted(deal.spell(words)) for key, words in slots.items()})
        return {
            "content_fingerprint": json_list(quoted(thing, "=", colour, "@", place), count),
            "propositions": json_list(facts, count),
            "query_objects": json_list(quoted(deal.spell(query)), questions),
        }

    return Hand(
        deal.write("the N dropped the C O in P .", N=names, C=colours, O=objects, P=places),
        task,
        query,
        answer,
        9 * (asked.max(axis=1) + 1),
        lambda: deal.surprisal(answer, count // 16) if deal.strict else 5 * questions,
        meta,
    )
