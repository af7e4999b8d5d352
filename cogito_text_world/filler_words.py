"""The phrases of the filler sentences. Any change here changes the rows.

They are kept apart from the prompts' filler on purpose, so that editing a prompt cannot change a
dataset. None of them may match `language.SUBJECTS`, or it could read as part of a fact.
"""


def _phrases(text: str) -> tuple[str, ...]:
    return tuple(" ".join(phrase.split()) for phrase in text.split(","))


PEOPLE = _phrases("""
    The neighbors, The children, The guests, A stranger, Everyone, Somebody, The crowd,
    A passenger, The students, A customer, The family, A cousin, The twins, An uncle, An aunt,
    The villagers, A volunteer, The audience, A relative, The grandparents, A newcomer,
    The workers, A shopper
""")
ADVERBS = _phrases("""
    quietly, happily, calmly, gladly, eagerly, politely, briefly, often, sometimes, usually,
    cheerfully, patiently, simply, finally, suddenly, gently, proudly, shyly, rarely, still
""")
ACTIONS = _phrases("""
    talked about the weather, listened to music, took a nap, hummed a tune, told a joke,
    read the news, washed the dishes, swept the floor, opened the windows, watered the plants,
    made some tea, baked bread, ate some soup, drank some water, admired the view, wrote a letter,
    sang a song, played a game, looked at the clouds, waited for the bus, climbed the stairs,
    tidied the kitchen, folded the laundry, planted seeds, picked flowers, painted the fence,
    mended the gate, fetched firewood, lit the stove, peeled potatoes, sliced onions,
    stirred the porridge, shared a meal, bought groceries, paid the bills, checked the mail,
    sorted old papers, solved a puzzle, drew a picture, practiced a speech, recited a poem,
    learned a dance, thought about the future, remembered a dream, discussed the harvest,
    argued about politics, complained about the noise, laughed at a story, waved goodbye,
    asked for advice, offered to help, rested in the shade, sat by the fire, stood in the doorway,
    gazed at the stars, stretched and yawned, smiled and nodded, did some exercise,
    took a deep breath
""")
TIMES = _phrases("""
    in the morning, in the afternoon, in the evening, at noon, at night, at dawn, at sunset,
    before breakfast, after breakfast, before lunch, after lunch, before dinner, after dinner,
    before bedtime, after work, on Monday, on Tuesday, on Wednesday, on Thursday, on Friday,
    on Saturday, on Sunday, last week, last month, last year, that spring, that summer,
    that autumn, that winter, during the storm, during the holidays, when the rain stopped,
    while the wind blew, as the sun rose, over the weekend, later that day
""")

# A sentence takes one phrase from each slot: who, how, did what, and when. Half have no adverb.
GRAMMAR = (
    PEOPLE,
    (*ADVERBS, *[""] * len(ADVERBS)),
    ACTIONS,
    tuple(f"{time}." for time in TIMES),
)
