"""Text as the terms that queries and tools are compared by."""

from functools import lru_cache

from snowballstemmer.english_stemmer import EnglishStemmer

from rwx.words import words_of

_FILLER = """
    a an the this that these those some any each every all another other of for to from in into on onto at by
    with within without as and or but if so than then it its s t is are was were be been being am do does did
    have has had can could will would should may might must want need like please let just also only very
    about i we you he she they him her his them their your us what which how when where why there here
    up out off back over api rest v given specified specific single existing one via using object
"""


@lru_cache(maxsize=65_536)
def stem(word: str) -> str:
    return str(EnglishStemmer().stemWord(word))  # A stemmer holds state, so threads cannot share one.


def stems_of(text: str) -> list[str]:
    return [stem(word) for word in words_of(text)]


FILLER = frozenset(stem(word) for word in _FILLER.split())


def terms_of(text: str) -> list[str]:
    return [term for term in stems_of(text) if term not in FILLER]
