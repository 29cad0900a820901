"""`text.tokenizer` and `text.terms` in SQL, for the databases that have regular expressions and NFC."""

import sys
from collections.abc import Iterable
from functools import cache, cached_property

from ...text.character_terms import CharacterAnalyzer
from ...text.counter import TermCounter
from ...text.pattern_terms import PatternAnalyzer, word_characters
from ...text.terms import Analyzer
from ...text.tokenizer import MAX_MARKS, ranges_of
from ..lowering import Unsupported
from ..strings import SPACES
from . import choices
from .arithmetic import Arithmetic
from .case import change_case
from .expressions import Bounds, Expr, filled, literal

COUNT = Bounds(2.0**31, 1.0)


class Tokenizer:
    """A text's words become one string, `<like><this>`, in which a term is counted by taking it out."""

    def __init__(self, maths: Arithmetic) -> None:
        self._maths, self._sql, self._dialect = maths, maths.sql, maths.dialect
        self._spaced = cache(self._with_spaces)

    def count_tokens(self, text: Expr) -> Expr:
        return self._occurrences(self._words(text, Analyzer()), "<")

    def count_terms(self, text: Expr, counter: TermCounter) -> list[Expr]:
        analyzer = counter.analyzer
        if isinstance(analyzer, PatternAnalyzer):
            units, of_words = self._by_pattern(text, analyzer), analyzer.unit == "word"
        elif isinstance(analyzer, CharacterAnalyzer):
            units, of_words = self._characters(text, analyzer), False
        else:
            units, of_words = self._words(text, analyzer), True
        terms = (f"<{term.replace(' ', '><')}>" if of_words else term for term in counter.positions)
        return [self._occurrences(units, term) for term in terms]

    def _by_pattern(self, text: Expr, analyzer: PatternAnalyzer) -> Expr:
        """As `_words` or `_characters`, for the terms of scikit-learn."""
        dialect, sql, shortest = self._dialect, self._sql, analyzer.shortest_word
        if dialect.to_nfc is None or analyzer.accents or (analyzer.unit == "word" and shortest is None):
            raise Unsupported(
                "it splits text as scikit-learn does. DuckDB and PostgreSQL can, without `strip_accents` and "
                "with a `token_pattern` of word characters"
            )
        text = change_case(self._maths, "lower", text) if analyzer.lowercase else text
        if analyzer.unit != "word":
            space = f"[{self._ranges(range(ord(each), ord(each) + 1) for each in SPACES)}]"
            within_words = [(f"{space}+", " "), ("^ ", ""), ("([^ ]+) ?", " \\1 \n")]
            changes = [(f"{space}{space}+", " ")] if analyzer.unit == "char" else within_words
            return sql.alone("COALESCE({0}, '')", self._replaced(text, *changes))
        token = literal("item")
        stops = [(literal(dialect.string(each)), literal("''")) for each in sorted(analyzer.stop_words)]
        word = choices.case(self._maths, [" ", token], stops, sql("('<' || {0} || '>')", token))
        template = filled(
            dialect.map_words, "{0}", f"CASE WHEN length(item) >= {shortest} THEN {{1}} ELSE '' END"
        )
        spaced = self._replaced(text, (f"[^{self._ranges(word_characters())}]", " "))
        return sql.alone(f"COALESCE({template}, '')", spaced, word)

    def _occurrences(self, words: Expr, term: str) -> Expr:
        dialect = self._dialect
        count = f"(length({{0}}) - length(replace({{0}}, {{1}}, ''))) / {len(term)}"
        if any(term.endswith(term[:size]) for size in range(1, len(term))):
            # Occurrences of such a term, as of "very very", can overlap.
            found = (
                f"CASE WHEN substr({{0}}, CAST(place AS INTEGER), {len(term)}) = {{1}} THEN 'x' ELSE '' END"
            )
            count = f"CASE WHEN {count} > 0 THEN length({filled(dialect.map_characters, '{0}', found)}) ELSE 0 END"
        return self._sql(
            f"CAST({count} AS {dialect.double})", words, literal(dialect.string(term)), bounds=COUNT
        )

    def _characters(self, text: Expr, analyzer: CharacterAnalyzer) -> Expr:
        """A term that must lie within a word cannot reach across a line break."""
        spaces = f"[{self._ranges(range(ord(each), ord(each) + 1) for each in SPACES)}]+"
        changes = [(spaces, " "), ("^ | $", ""), *[("([^ ]+) ?", " \\1 \n")] * analyzer.within_words]
        return self._sql.alone("COALESCE({0}, '')", self._replaced(self._lowered(text), *changes))

    def _lowered(self, text: Expr) -> Expr:
        return change_case(self._maths, "lower", self._sql(f"replace({self._compose}, 'İ', 'i')", text))

    @property
    def _compose(self) -> str:
        if self._dialect.to_nfc is None:
            raise Unsupported(
                "it splits text, which needs Unicode normalization. DuckDB and PostgreSQL have that"
            )
        return self._dialect.to_nfc

    def _words(self, text: Expr, analyzer: Analyzer) -> Expr:
        dialect, sql = self._dialect, self._sql
        token = literal("item")
        word = sql("('<' || {0} || '>')", token)
        if analyzer.numbers != "keep":
            magnitude = "CASE WHEN ltrim({0}, {1}) = '' THEN '<0>' ELSE '<1e' || length(ltrim({0}, {1})) - 1 || '>' END"
            zeros = literal(dialect.string("".join(each for each in _digits() if int(each) == 0)))
            number = sql(magnitude if analyzer.numbers == "magnitude" else "''", token, zeros)
            is_number = sql("ltrim({0}, {1}) = ''", token, literal(dialect.string(_digits())))
            word = self._maths.where(is_number, number, word)
        special = sorted({*analyzer.stop_words, *analyzer.lemmas})
        changed = [
            (literal(dialect.string(old)), literal(dialect.string(new and f"<{new}>")))
            for old, new in zip(special, analyzer.words(special), strict=True)
        ]
        word = choices.case(self._maths, [" ", token], changed, word)
        is_token = "length(item) > 1 OR regexp_replace(item, {2}, '') <> item"
        template = filled(dialect.map_words, "{0}", f"CASE WHEN {is_token} THEN {{1}} ELSE '' END")
        unspaced = literal(dialect.string(f"[{self._classes['unspaced']}]"))
        return sql.alone(f"COALESCE({template}, '')", self._spaced(text), word, unspaced)

    def _with_spaces(self, text: Expr) -> Expr:
        """As `tokenizer.spaced`."""
        dialect, classes = self._dialect, self._classes
        mark, unspaced = f"[{classes['mark']}]", f"[{classes['unspaced']}]"
        character = f"{unspaced}{mark}*"
        kept = self._replaced(
            text,
            (f"[^{''.join(classes.values())}]", " "),
            (f"[{classes['ignored']}]", ""),
            (f"({mark}{{{MAX_MARKS}}}){mark}+", r"\1"),
        )
        paired = self._replaced(
            self._sql(self._compose, self._lowered(kept)),
            (f"(^| ){mark}+", " "),
            # A run ABC becomes <ABC>, then <A AB BC C>, and then loses the lone characters at its ends.
            (f"((?:{character})+)", r" <\1> "),
            (f"({character})", r"\1 \1"),
            (f"<({character}) {character}>", r"\1"),
            (f"<{character} | {character}>", " "),
        )
        simple = self._replaced(
            self._sql(dialect.lower_ascii, text), ("[^0123456789_abcdefghijklmnopqrstuvwxyz]", " ")
        )
        return self._maths.where(self._sql.test(dialect.is_ascii, text), simple, paired)

    def _replaced(self, text: Expr, *changes: tuple[str, str]) -> Expr:
        for change in changes:
            text = self._sql(
                "regexp_replace({0}, {1}, {2}, 'g')",
                text,
                *(literal(self._dialect.string(each)) for each in change),
            )
        return text

    @cached_property
    def _classes(self) -> dict[str, str]:
        return {kind: self._ranges(ranges_of(kind)) for kind in ("word", "unspaced", "mark", "ignored")}

    def _ranges(self, ranges: Iterable[range]) -> str:
        point = self._dialect.code_point
        return "".join(point(each[0]) + f"-{point(each[-1])}" * (len(each) > 1) for each in ranges)


@cache
def _digits() -> str:
    return "".join(filter(str.isdecimal, map(chr, range(sys.maxunicode + 1))))
