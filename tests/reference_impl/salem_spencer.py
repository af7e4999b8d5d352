"""A slow, plain reference implementation of the Salem-Spencer sets and the game's roots."""

from itertools import combinations


def is_free(numbers):
    """Return whether no three of the numbers are evenly spaced."""
    return not any(a + c == 2 * b for a, b, c in combinations(sorted(numbers), 3))


def greedy_set(n):
    """Return the set that results from trying to add 1, 2, ..., n in turn."""
    members = []
    for number in range(1, n + 1):
        if is_free([*members, number]):
            members.append(number)
    return members


def optimal_sets_up_to(max_n):
    """Return the largest sets of each n, found by listing every progression-free set."""
    free_sets = [()]
    optimal_sets = []
    for n in range(1, max_n + 1):
        free_sets += [
            (*members, n)
            for members in free_sets
            if not any(2 * middle - n in members for middle in members)
        ]
        optimal_size = max(map(len, free_sets))
        largest = [list(members) for members in free_sets if len(members) == optimal_size]
        optimal_sets.append(sorted(largest))
    return optimal_sets


def root_rows(optimal_sets):
    """Yield the rows of the roots config, given the result of `optimal_sets_up_to`."""
    for n in range(5, len(optimal_sets) + 1):
        size = len(optimal_sets[n - 1][0])
        source_k = max(k for k in range(1, n) if len(optimal_sets[k - 1][0]) == size - 1)
        for witness in optimal_sets[source_k - 1]:
            for shift in range(n - source_k + 1):
                state = [number + shift for number in witness]
                absent = [number for number in range(1, n + 1) if number not in state]
                has_add = any(is_free([*state, number]) for number in absent)
                removals = min(len(set(state) - set(target)) for target in optimal_sets[n - 1])
                yield {
                    "n": n,
                    "state": state,
                    "optimal_size": size,
                    "seed_size": size - 1,
                    "len": size - 1,
                    "cls": "open" if has_add else "jammed",
                    "required_removals": removals,
                    "remaining_gap": 1,
                    "shift": shift,
                    "source_k": source_k,
                    "has_add": has_add,
                }
