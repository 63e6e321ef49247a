"""The full-text index in PostgreSQL.

PostgreSQL's own parser finds other words than SQLite's, and drops long ones. So SQLite splits the
text here too, and a search has the same answer in both.
"""

import sqlite3
from functools import cache
from threading import Lock

from agora.record.transaction import Row

COLUMNS = ("rowid", "words", "terms")
TABLE = """
CREATE TABLE search (rowid BIGINT PRIMARY KEY, words TEXT COLLATE "C", terms TSVECTOR);
CREATE INDEX search_terms ON search USING gin (terms);
"""
TERM = 100  # characters of a word that are indexed; `words` holds all of it, and the order
_splitter_lock = Lock()


def entry(position: int, text: str) -> Row:
    words = _split(text)
    return position, f" {' '.join(words)} ", " ".join(dict.fromkeys(map(_term, words)))


def matching(phrases: list[tuple[str, bool]]) -> tuple[str, list[str]]:
    """Build a query, with its values, for the positions of messages that contain every phrase.

    Each phrase has a flag, which says that its last word is matched as a prefix.
    """
    terms, runs = [], []
    for phrase, stem in phrases:
        if words := _split(phrase):
            terms.append(" & ".join(map(_term, words)) + (":*" if stem else ""))
            runs.append(f" {' '.join(words)}" + ("" if stem else " "))
    in_order = " AND strpos(words, ?) > 0" * len(runs)
    sql = f"SELECT rowid FROM search WHERE terms @@ CAST(? AS TSQUERY){in_order}"
    return sql, [" & ".join(terms), *runs]


def _term(word: str) -> str:
    return f"'{word[:TERM]}'"  # quotes and backslashes end a word, so it holds none


def _split(text: str) -> list[str]:
    with _splitter_lock:
        splitter = _splitter()
        try:
            splitter.execute("INSERT INTO said VALUES (?)", [text])
            found = splitter.execute("SELECT CAST(term AS BLOB) FROM words ORDER BY offset")
            # SQLite cuts a word at 32 KiB, even inside a character.
            return [word.decode(errors="ignore") for (word,) in found]
        finally:
            splitter.rollback()


@cache
def _splitter() -> sqlite3.Connection:
    splitter = sqlite3.connect(":memory:", check_same_thread=False)
    splitter.executescript(
        "CREATE VIRTUAL TABLE said USING fts5"
        " (text, content = '', tokenize = 'unicode61 remove_diacritics 2');"
        "CREATE VIRTUAL TABLE words USING fts5vocab (said, instance)"
    )
    return splitter
