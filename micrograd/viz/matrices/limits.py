"""How much the matrix form holds. Past any of these, it refuses."""

from micrograd.graph.readers.reading import Graph, GraphTooLarge, Node

MOST_NODES = 400_000
MOST_ARRAYS, MOST_NUMBERS = 60, 25_000  # the boxes, and the cells in all of them
MOST_SLOPES = 100_000  # other than 0, in all the Jacobians of one player
MOST_VISITS = 2_000_000  # to nodes, in working out one Jacobian
MOST_ENTRIES = 25_000_000  # in a Jacobian that is returned whole


class TooLarge(GraphTooLarge):
    def __init__(self, limit: int, what: str) -> None:
        super().__init__(
            f"The matrix form holds at most {limit:,} {what}, and this graph has more. "
            "Try a smaller batch or fewer units, or fold='layers' with model=."
        )


def graph_within_limit(root: Node) -> Graph:
    try:
        return Graph(root, limit=MOST_NODES)
    except GraphTooLarge:
        raise TooLarge(MOST_NODES, "nodes") from None
