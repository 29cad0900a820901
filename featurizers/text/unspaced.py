"""Tells sentences from names and codes in scripts without spaces, where words cannot be counted."""

import re
from collections.abc import Mapping

from .tokenizer import stands_alone

# Punctuation, and Chinese and Japanese words of grammar. Most sentences have one, and few names do.
_OF_SENTENCES = re.compile("[。，、！？～…的了很不太也都还還没沒是好挺真就吗嗎吧啊がはをにでもすたいな]")
_FEW_VALUES = 20
_MOST_READ = 64  # characters of a value


def are_unspaced_sentences(counts: Mapping[str | None, int]) -> bool:
    """Whether a column with these counts of values is text in a script such as Chinese, Japanese or Thai.

    >>> are_unspaced_sentences({"配送很快质量不好": 9, "包装破损，非常失望": 4})
    True
    >>> are_unspaced_sentences({"北京市朝阳区人民政府": 9, "上海市浦东新区": 4})
    False
    """
    values = {value: count for value, count in counts.items() if value}
    rows, characters, grammatical = sum(values.values()), 0, 0
    for value, count in values.items():
        if not value.isascii():
            characters += count * sum(map(stands_alone, value[:_MOST_READ]))
            grammatical += count * bool(_OF_SENTENCES.search(value))
    if not characters:
        return False
    length, varied = characters / rows, len(values) > _FEW_VALUES
    if 2 * grammatical >= rows:  # a few short ones are answers to choose from, such as 不满意
        return length >= (4 if varied else 7)
    return length >= 12 and 2 * len(values) > rows
