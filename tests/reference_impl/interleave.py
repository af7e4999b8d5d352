"""A plain reference implementation of `synthsets.loading.interleave`, in exact integers."""

from synthsets.seeds import derive

WORD = 2**64


def splitmix(key, counter):
    word = (key + counter * 0x9E3779B97F4A7C15) % WORD
    word = (word ^ (word >> 30)) * 0xBF58476D1CE4E5B9 % WORD
    word = (word ^ (word >> 27)) * 0x94D049BB133111EB % WORD
    return word ^ (word >> 31)


def locate(counts, seed, position, members=None):
    """Return the sequence that a position belongs to, and its index in that sequence."""
    if members is None:
        members = list(range(len(counts)))
    if len(members) == 1:
        return members[0], position

    def size_of(side):
        return sum(counts[member] for member in side)

    middle = len(members) // 2
    minor_side, major_side = sorted([members[:middle], members[middle:]], key=size_of)
    minor = size_of(minor_side)
    total = size_of(members)
    key = derive("interleave", seed, *members) >> 64
    period_length = -(-total // minor)  # rounded up
    periods = total // period_length

    def minors_before_period(period):
        if period == periods:
            return minor
        expected_per_period = period_length * minor * WORD // total  # in units of 1 / WORD
        return (period * expected_per_period + splitmix(key, 2 * period)) // WORD

    # The last period also takes the positions that are left over.
    period = min(position // period_length, periods - 1)
    start = period * period_length
    length = total - start if period == periods - 1 else period_length
    quota = minors_before_period(period + 1) - minors_before_period(period)
    phase = splitmix(key, 2 * period + 1) % length

    def minors_before(index):
        return minors_before_period(period) + ((index - start) * quota + phase) // length

    if minors_before(position + 1) > minors_before(position):
        return locate(counts, seed, minors_before(position), minor_side)
    return locate(counts, seed, position - minors_before(position), major_side)
