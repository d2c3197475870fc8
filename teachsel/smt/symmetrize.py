"""Merge the alignments of the two directions."""

Link = tuple[int, int]
_NEIGHBOURS = [(i, j) for i in (-1, 0, 1) for j in (-1, 0, 1) if i or j]


def grow_diag_final_and(forward: set[Link], reverse: set[Link]) -> list[Link]:
    """As `atools -c grow-diag-final-and`. Links are (source, target) in both arguments."""
    links = forward & reverse
    sources, targets = {i for i, _ in links}, {j for _, j in links}

    def add(i: int, j: int) -> None:
        links.add((i, j))
        sources.add(i)
        targets.add(j)

    size = -1
    while size < len(links):
        size = len(links)
        for i, j in sorted((forward | reverse) - links):
            if (i not in sources or j not in targets) and any(
                (i + down, j + right) in links for down, right in _NEIGHBOURS
            ):
                add(i, j)
    for i, j in [*sorted(forward), *sorted(reverse)]:
        if i not in sources and j not in targets:
            add(i, j)
    return sorted(links)
