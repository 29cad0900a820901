"""Lemmas from simplemma, for a fit to freeze. A transform never imports this module."""

from collections.abc import Collection, Iterable
from functools import lru_cache

from simplemma import Lemmatizer
from simplemma.strategies import DefaultDictionaryFactory, DefaultStrategy
from simplemma.strategies.dictionaries.dictionary_factory import SUPPORTED_LANGUAGES

from ..errors import InvalidSpec
from .tokenizer import tokenize

_MAX_LETTERS = 100  # longer tokens are no words, and the lemmatizer's rules are slow on them


def check_language(language: str) -> None:
    if language not in SUPPORTED_LANGUAGES:
        raise InvalidSpec(
            f"There are no lemmas for {language!r}. Set `lemmatize` to one of "
            f"{', '.join(sorted(SUPPORTED_LANGUAGES))}."
        )


def lemmas_of(tokens: Iterable[str], language: str) -> dict[str, str]:
    """The lemma of each token that is not its own. A lemma that is not one token, such as "I", is not used."""
    lemmatize = _library()[0].lemmatize
    lemmas = {}
    for token in tokens:
        if 0 < len(token) <= _MAX_LETTERS and not token.isdecimal():
            lemma = lemmatize(token, language)
            if lemma != token and (word := _as_token(lemma)) not in ("", token):
                lemmas[token] = word
    return lemmas


def forms_of(words: Collection[str], language: str) -> set[str]:
    """The tokens that the language's dictionary lists under any of these words."""
    dictionary = _library()[1].get_dictionary(language)
    return {_as_token(form) for form, lemma in dictionary.items() if lemma.lower() in words} - {""}


def _as_token(word: str) -> str:
    """The word as the tokenizer spells it, or nothing if it is not one token from end to end."""
    tokens = tokenize(word)
    return tokens[0] if len(tokens) == 1 and len(tokens[0]) == len(word) else ""


@lru_cache(maxsize=1)
def _library() -> tuple[Lemmatizer, DefaultDictionaryFactory]:
    dictionaries = DefaultDictionaryFactory(cache_max_size=2)  # one can take hundreds of megabytes
    return Lemmatizer(lemmatization_strategy=DefaultStrategy(dictionary_factory=dictionaries)), dictionaries
