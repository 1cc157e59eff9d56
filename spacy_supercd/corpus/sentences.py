"""Cut a Doc into the sentences that models read and people annotate."""

from spacy.pipeline import Sentencizer
from spacy.tokens import Doc, Span, Token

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
        if starts[token.i] or token.text.count("\n") > 1 or len(sentences[-1]) == max_words:
            sentences.append([])
        if not token.text.isspace():
            sentences[-1].append(token)
    return [sentence for sentence in sentences if sentence]


def sentence_spans(doc: Doc) -> list[Span]:
    """The same sentences, as spans."""
    return [doc[words[0].i : words[-1].i + 1] for words in split_sentences(doc)]
