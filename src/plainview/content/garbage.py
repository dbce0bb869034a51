"""Freeing a page's objects takes a tenth of the time of cleaning it, so that is kept out of the reader's wait."""


def free_later(*objects: object) -> None:
    """Leave these to the cycle collector, which a worker runs between jobs."""
    cycle = [*objects]
    cycle.append(cycle)
