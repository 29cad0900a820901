"""What can go wrong. The service maps these classes to HTTP statuses; they know none themselves."""

from collections.abc import Iterable, Sequence
from difflib import get_close_matches
from itertools import islice
from typing import Required, TypedDict


class Fault(TypedDict, total=False):
    """One place where the input is wrong."""

    detail: Required[str]
    pointer: str  # JSON pointer into the spec
    step: str
    column: str
    row: int  # data row, from 0
    line: int  # line of a text file, from 1


class FeaturizerError(ValueError):
    """Base of every refusal. `code` is stable; `detail` says what to change."""

    code = "invalid_request"

    def __init__(self, detail: str, *, code: str | None = None, errors: Sequence[Fault] = ()) -> None:
        super().__init__(detail)
        self.detail = detail
        self.errors = list(errors)
        if code is not None:
            self.code = code


class UnreadableInput(FeaturizerError):
    """The bytes are not a whole, well-formed file."""

    code = "unreadable_input"


class UnsupportedFormat(FeaturizerError):
    """The bytes are a kind of file that is not read here."""

    code = "unsupported_format"


class TooLarge(FeaturizerError):
    """The input is over a limit on bytes."""

    code = "too_large"


class InvalidData(FeaturizerError):
    """The table can be parsed, but a column or cell is wrong or ambiguous."""

    code = "invalid_data"


class InvalidSpec(FeaturizerError):
    """The spec or an option is wrong."""

    code = "invalid_spec"

    @classmethod
    def at(cls, pointer: str, detail: str, code: str | None = None) -> "InvalidSpec":
        return cls(detail, code=code, errors=[Fault(detail=detail, pointer=pointer)])


class FitError(FeaturizerError):
    """A step cannot be fitted on this data."""

    code = "fit_failed"

    def __init__(
        self, detail: str, *, column: str | None = None, code: str | None = None, errors: Sequence[Fault] = ()
    ) -> None:
        if column is not None:
            errors = [Fault(detail=detail, column=column), *errors]
        super().__init__(detail, code=code, errors=errors)


class InvalidArtifact(FeaturizerError):
    """A stored version is damaged, inconsistent or too new."""

    code = "invalid_artifact"


def nearest_hint(name: str, known: Iterable[str]) -> str:
    """A sentence naming the closest known name, or nothing.

    >>> nearest_hint("Agee", ["age", "city"])
    " Did you mean 'age'?"
    """
    # difflib is quadratic in a name's length, so both the names and their number are bounded.
    by_folded = {other[:100].casefold(): other for other in islice(known, 5000)}
    close = get_close_matches(name[:100].casefold(), by_folded, n=1)
    return f" Did you mean {by_folded[close[0]]!r}?" if close else ""


def require(holds: object, what: str) -> None:
    """For `Step.check`: `what` says what should hold, as in "edges rise strictly"."""
    if not holds:
        raise InvalidArtifact(f"The stored version is inconsistent: expected that {what}.")
