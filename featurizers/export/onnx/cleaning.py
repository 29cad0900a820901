"""Reads strings as `CellReader` does, with the little that ONNX has: split, join and a whole match."""

from ..strings import PADDING
from .graph import BOOL, INT64, STRING, Graph
from .patterns import one_of

GAP = "\t(missing)\t"  # a missing string inside the graph, where a formula may make an empty one
_END = "\x01(end of the string)\x02"


def cleaned(graph: Graph, strings: str) -> str:
    """Trimmed, and with no-break spaces made plain. Most batches need neither, and skip the loop."""
    untidy = f"(?s){one_of(PADDING)}.*|.*{one_of(PADDING)}|.*\xa0.*"

    def has_untidy(tensor: str) -> str:
        flags = graph.cast(graph("RegexFullMatch", tensor, pattern=untidy), INT64)
        return graph.cast(graph("ReduceSum", flags, keepdims=0), BOOL)

    def tidy(turn: str, tensor: str) -> str:
        tensor = _pieces(graph, tensor, "", maxsplit=0)[0]  # all the plain spaces at both ends
        for each in PADDING.replace(" ", "").replace("\xa0", ""):
            tensor = _without_end(graph, _without_start(graph, tensor, each), each)
        before, after = _pieces(graph, tensor, "\xa0")
        joined = graph("StringConcat", graph("StringConcat", before, graph.strings(" ")), after)
        return graph("Where", graph("Equal", before, tensor), tensor, joined)

    tidied = graph.loop(None, has_untidy, strings, STRING, tidy)
    return graph("Where", graph("Equal", tidied, graph.strings("")), graph.strings(GAP), tidied)


def as_category(graph: Graph, strings: str) -> str:
    """The code 12.0 is 12."""
    is_whole = graph("RegexFullMatch", strings, pattern=r"(0|-?[1-9][0-9]*)\.00?")
    return graph("Where", is_whole, _pieces(graph, strings, ".")[0], strings)


def _without_start(graph: Graph, strings: str, character: str) -> str:
    before, after = _pieces(graph, strings, character)
    return graph("Where", graph("Equal", before, graph.strings("")), after, strings)


def _without_end(graph: Graph, strings: str, character: str) -> str:
    marked = graph("StringConcat", strings, graph.strings(_END))
    before, _ = _pieces(graph, marked, character + _END)
    return graph("Where", graph("Equal", before, marked), strings, before)


def _pieces(graph: Graph, strings: str, delimiter: str, maxsplit: int = 1) -> tuple[str, str]:
    """What lies before the first delimiter, and what after. The split gives no more columns than it needs."""
    pieces, _ = graph.several("StringSplit", 2, strings, delimiter=delimiter, maxsplit=maxsplit)
    spare = graph("Expand", graph.strings(["", ""]), graph("Shape", graph.as_column(strings)))
    padded = graph.side_by_side([pieces, spare])
    return graph.columns(padded, 0), graph.columns(padded, 1)
