"""Cut a Doc into the sentences that models read."""

from functools import cache

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Token
from spacy.util import get_lang_class

SHORT_TEXT = 40  # words; a tweet or a chat message reads best whole
LONG_SENTENCE = 128  # words

_sentencizer = Sentencizer()


def split_sentences(doc: Doc, max_words: int | None = LONG_SENTENCE) -> list[list[Token]]:
    """Group the Doc's words, which are its tokens less whitespace, and leave the Doc as it is.

    Sentences end at final punctuation and at blank lines. One that is over `max_words` is chopped.
    """
    words = [token for token in doc if not token.text.isspace()]
    if len(words) <= SHORT_TEXT:
        return [words] if words else []
    starts = _sentencizer.predict([doc])[0]
    sentences: list[list[Token]] = [[]]
    for token in doc:
        is_start = starts[token.i] and not _ends_in_abbreviation(sentences[-1])
        if is_start or token.text.count("\n") > 1 or len(sentences[-1]) == max_words:
            sentences.append([])
        if not token.text.isspace():
            sentences[-1].append(token)
    return [sentence for sentence in sentences if sentence]


def _ends_in_abbreviation(words: list[Token]) -> bool:
    """The tokenizer knows "Mr." as one token, but neither "MR." nor "mr."."""
    if len(words) < 2 or words[-1].text != "." or words[-2].whitespace_:
        return False
    word = words[-2]
    known = _abbreviations(word.lang_)
    has_one_case = word.is_upper or not any(each.is_title for each in words)
    return has_one_case and f"{word.lower_}." in known


@cache
def _abbreviations(lang: str) -> frozenset[str]:
    exceptions = get_lang_class(lang or "xx").Defaults.tokenizer_exceptions
    return frozenset(each.lower() for each in exceptions if each.endswith("."))
