"""ONNX cannot change a string's case or cut it. But a pattern can say which strings would then equal a given one.

>>> pattern_of("ab", [("casefold", None), ("prefix", 2)])
'[Aa][Bb].*'
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from itertools import chain, product
from typing import NamedTuple, TypeAlias

from ..lowering import Unsupported
from ..strings import case_changes

Change: TypeAlias = tuple[str, int | None]  # a function, and the length if it is `prefix`
Spelling: TypeAlias = tuple[frozenset[str], ...]  # the characters that each position may have

_MOST_SPELLINGS = 4096


class _Strings(NamedTuple):
    """Those made of one spelling of each part, and of anything after that if `open`."""

    parts: list[list[Spelling]]
    open: bool

    def spellings(self) -> Iterator[Spelling]:
        if math.prod(map(len, self.parts)) > _MOST_SPELLINGS:
            raise Unsupported("one of its levels has too many spellings in other cases")
        return (tuple(chain(*choice)) for choice in product(*self.parts))


def pattern_of(text: str, changes: Sequence[Change]) -> str | None:
    """The strings that the changes, from first to last, turn into `text`. None if there are none."""
    found = [_Strings([[tuple(map(frozenset, text))]], False)]
    for function, length in reversed(changes):
        spellings = [(spelling, each.open) for each in found for spelling in each.spellings()]
        if length is None:
            found = [_before_case_change(function, *each) for each in spellings]
        else:
            found = [
                _Strings([[spelling]], is_open or len(spelling) == length)
                for spelling, is_open in spellings
                if len(spelling) <= length
            ]
    return (
        "|".join(_written(each) for each in found if all(each.parts))
        if any(all(each.parts) for each in found)
        else None
    )


def one_of(characters: Iterable[str]) -> str:
    escaped = [
        each if each.isascii() and each.isalnum() else f"\\x{{{ord(each):x}}}" for each in sorted(characters)
    ]
    return escaped[0] if len(escaped) == 1 else f"[{''.join(escaped)}]"


def _written(strings: _Strings) -> str:
    parts = [["".join(map(one_of, spelling)) for spelling in part] for part in strings.parts]
    return (
        "".join(each[0] if len(each) == 1 else f"(?:{'|'.join(each)})" for each in parts)
        + ".*" * strings.open
    )


def _before_case_change(function: str, spelling: Spelling, is_open: bool) -> _Strings:
    # For each position, the characters that would give the next one, two or three.
    sources: list[dict[int, set[str]]] = [{} for _ in spelling]
    for at, allowed in enumerate(spelling):
        sources[at][1] = {each for each in allowed if each not in case_changes(function)}
        for old, new in chain.from_iterable(_changes_to(function).get(each, ()) for each in allowed):
            covered = spelling[at : at + len(new)]
            if (is_open or len(covered) == len(new)) and all(map(frozenset.__contains__, covered, new)):
                sources[at].setdefault(len(covered), set()).add(old)
        if function == "lower" and allowed & {"σ", "ς"}:
            sources[at][1] -= {"Σ"}
            sources[at][1] |= {"Σ"} if _lowered_sigma(spelling, at, is_open) in allowed else set()

    parts, start, end = [], 0, 0
    for at, by_size in enumerate(sources):
        end = max(end, at + max(by_size))
        if end == at + 1:  # no character reaches across here
            parts.append(_ways(sources[start:end]))
            start = end
    return _Strings(parts, is_open)


def _ways(sources: list[dict[int, set[str]]]) -> list[Spelling]:
    """Such as s and s, or ß alone, for ss."""
    ways: dict[int, list[Spelling]] = {len(sources): [()]}
    for at in reversed(range(len(sources))):
        ways[at] = [
            (frozenset(old), *rest) for size, old in sources[at].items() if old for rest in ways[at + size]
        ]
        if len(ways[at]) > _MOST_SPELLINGS:
            raise Unsupported("one of its levels has too many spellings in other cases")
    return ways[0]


def _lowered_sigma(spelling: Spelling, at: int, is_open: bool) -> str:
    """Σ becomes ς at the end of a word."""
    letters = [min(each).lower() for each in spelling]
    before, after = "".join(letters[:at]), "".join(letters[at + 1 :])
    found = {f"{before}Σ{after}{rest}".lower()[len(before)] for rest in ["", *["a"] * is_open]}
    if len(found) > 1:
        raise Unsupported("the lower case of a sigma at the end of a prefix depends on what follows it")
    return found.pop()


@cache
def _changes_to(function: str) -> dict[str, list[tuple[str, str]]]:
    """By the first character of the result."""
    found: dict[str, list[tuple[str, str]]] = {}
    for old, new in case_changes(function).items():
        found.setdefault(new[0], []).append((old, new))
    return found
