"""Keep users' words out of a pipeline's vocab, which saves every string that it has seen."""

from collections.abc import Callable
from copy import copy
from typing import Any, cast
from weakref import WeakKeyDictionary

from spacy.language import Language
from spacy.tokenizer import Tokenizer
from spacy.vocab import Vocab

_vocabs: WeakKeyDictionary[Language, Vocab] = WeakKeyDictionary()


def private(nlp: Language) -> Language:
    """The same components and tokenizer rules, over a vocab that is never saved."""
    if _vocabs.get(nlp) is nlp.vocab:
        return nlp
    twin = _over(nlp, private_vocab(nlp))
    _vocabs[twin] = twin.vocab
    return twin


def disposable(nlp: Language) -> Language:
    """Just its tokenizer, over a new vocab, whose words are freed with it."""
    twin = _over(nlp, _wordless(nlp.vocab))
    twin._components = []
    return twin


def private_vocab(nlp: Language) -> Vocab:
    """One for each pipeline, with the strings that its components need."""
    if nlp not in _vocabs or _vocabs[nlp].vectors is not nlp.vocab.vectors:
        _vocabs[nlp] = _wordless(nlp.vocab)
    if (vocab := _vocabs[nlp]) is not nlp.vocab:
        for string in nlp.vocab.strings:
            vocab.strings.add(string)
    return vocab


def forget_words(nlp: Language) -> Language:
    """The same pipeline, to save: of all its strings, only labels and vectors' keys stay."""
    twin = copy(nlp)
    twin.vocab = _wordless(nlp.vocab)
    labels = (label for _, pipe in nlp.components for label in getattr(pipe, "labels", ()))
    keys = (nlp.vocab.strings[key] for key in nlp.vocab.vectors.keys() if key in nlp.vocab.strings)  # noqa: SIM118
    for string in (each for each in (*labels, *keys) if isinstance(each, str)):
        twin.vocab.strings.add(string)
    return twin


def make_forget_words() -> Callable[[Language], Language]:
    """`spacy-supercd.ForgetWords.v1`, for `training.before_to_disk`."""
    return forget_words


def _over(nlp: Language, vocab: Vocab) -> Language:
    twin, tokenizer = copy(nlp), cast(Any, nlp.tokenizer)
    if type(tokenizer) is Tokenizer:
        _, *rules = tokenizer.__reduce__()[1]
        tokenizer = Tokenizer(vocab, *rules)
    elif hasattr(tokenizer, "vocab"):
        tokenizer = copy(tokenizer)
        tokenizer.vocab = vocab
    twin.vocab, twin.tokenizer = vocab, tokenizer
    return twin


def _wordless(own: Vocab) -> Vocab:
    """A vocab with the same tables and vectors, and no strings."""
    vocab = Vocab(
        own.lex_attr_getters,  # type: ignore[attr-defined]
        lookups=own.lookups,
        writing_system=own.writing_system,
        get_noun_chunks=own.get_noun_chunks,
    )
    # The setter copies the vectors' strings, and then gives them the new vocab's.
    own.vectors.strings = vocab.strings
    vocab.vectors = own.vectors
    own.vectors.strings = own.strings
    return vocab
