from synthsets.seeds import derive

WORD = 2**64


def draw(key, counter):
    word = (key + counter * 0x9E3779B97F4A7C15) % WORD
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ word >> 27) * 0x94D049BB133111EB % WORD
    return word ^ word >> 31


def locate(counts, seed, position, members=None):
    members = list(range(len(counts))) if members is None else members
    if len(members) == 1:
        return members[0], position
    halves = members[: len(members) // 2], members[len(members) // 2 :]
    small, large = sorted(halves, key=lambda half: sum(counts[member] for member in half))
    minor, total = (sum(counts[member] for member in part) for part in (small, members))
    key, length = derive("interleave", seed, *members) >> 64, -(-total // minor)
    periods = total // length

    def before(period):
        share = length * minor * WORD // total
        return minor if period == periods else (period * share + draw(key, 2 * period)) // WORD

    period = min(position // length, periods - 1)
    start, stop = period * length, total if period == periods - 1 else (period + 1) * length
    quota, phase = before(period + 1) - before(period), draw(key, 2 * period + 1) % (stop - start)
    so_far, after = (
        before(period) + ((at - start) * quota + phase) // (stop - start)
        for at in (position, position + 1)
    )
    if after > so_far:
        return locate(counts, seed, so_far, small)
    return locate(counts, seed, position - so_far, large)
