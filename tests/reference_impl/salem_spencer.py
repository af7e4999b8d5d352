from itertools import combinations


def is_free(numbers):
    return not any(a + c == 2 * b for a, b, c in combinations(sorted(numbers), 3))


def optimal_sets_up_to(max_n):
    """Grows every progression-free set, with no bound of any kind."""
    free, answers = [()], []
    for n in range(1, max_n + 1):
        free += [(*old, n) for old in free if not any(2 * b - n in old for b in old)]
        best = max(map(len, free))
        answers.append(sorted(list(members) for members in free if len(members) == best))
    return answers


def roots(answers):
    for n in range(5, len(answers) + 1):
        size = len(answers[n - 1][0])
        k = max(k for k in range(1, n) if len(answers[k - 1][0]) == size - 1)
        for witness in answers[k - 1]:
            for shift in range(n - k + 1):
                state = [number + shift for number in witness]
                has_add = any(is_free([*state, v]) for v in range(1, n + 1) if v not in state)
                yield {
                    "n": n,
                    "state": state,
                    "optimal_size": size,
                    "seed_size": size - 1,
                    "len": size - 1,
                    "cls": "open" if has_add else "jammed",
                    "required_removals": min(len({*state} - {*best}) for best in answers[n - 1]),
                    "remaining_gap": 1,
                    "shift": shift,
                    "source_k": k,
                    "has_add": has_add,
                }
