"""Sampling who dropped which object where, and the objects that the query asks about."""

from synthsets.arrays import Array
from synthsets.probes.generating.render import Problems
from synthsets.probes.generating.sampler import JsonTemplate, Sampler, json_list, pick

FACT = "the N dropped the C O in P ."
FACT_TOKENS = len(FACT.split())
PROPOSITION_JSON = '{"agent": "#", "color": "#", "object": "#", "place": "#"}'
BITS_PER_COLOUR = 5  # a published row's colour is one of 32
STRICT_POOL = 16  # a strict row has this many names, colours and places


def sample_propositions(sampler: Sampler) -> Problems:
    shape = sampler.shape
    objects = sampler.evenly("objects") if sampler.strict else sampler.distinct("objects")
    draw = sampler.evenly if sampler.strict else sampler.free
    names = draw("names")
    colours = draw("colours")
    places = draw("places")
    task = sampler.task(len(sampler.openings))  # a published row has one task, which takes no draw
    asked = sampler.asked()
    query = pick(objects, asked)
    answer = pick(task[:, None].choose([colours, names, places]), asked)

    def prize_bits() -> Array | float:
        if sampler.strict:
            return sampler.surprisal(answer, copies=shape.items // STRICT_POOL)
        return BITS_PER_COLOUR * shape.asked

    def meta() -> dict[str, JsonTemplate | int]:
        by_object = objects.argsort(axis=1)
        sorted_slots = [pick(words, by_object) for words in (objects, colours, places)]
        return {
            "content_fingerprint": json_list('"#=#@#"', *sorted_slots),
            "propositions": json_list(PROPOSITION_JSON, names, colours, objects, places),
            "query_objects": json_list('"#"', query),
        }

    return sampler.problems(
        facts=sampler.write(FACT, N=names, C=colours, O=objects, P=places),
        task=task,
        query=query,
        answer=answer,
        evidence=FACT_TOKENS * (asked.max(axis=1) + 1),
        prize_bits=prize_bits,
        meta=meta,
    )
