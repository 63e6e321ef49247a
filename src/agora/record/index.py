"""The full-text index, the one part of a record that each engine keeps in its own way."""

from collections.abc import Iterable

from agora.record.transaction import Transaction
from agora.text import unspaced


def add(db: Transaction, position: int, text: str) -> None:
    if db.engine == "sqlite":
        db.insert("search", rowid=position, words=_words(text))
    else:
        from agora.record.postgres import search

        db.write("INSERT INTO search VALUES (?, ?, ?)", *search.entry(position, _words(text)))


def build(db: Transaction, texts: Iterable[tuple[int, str]]) -> None:
    """Fill an empty index, from each message's position and text."""
    rows = ((position, _words(text)) for position, text in texts)
    if db.engine == "sqlite":
        db.fill("search", ("rowid", "words"), rows)
    else:
        from agora.record.postgres import search

        db.fill("search", search.COLUMNS, (search.entry(*row) for row in rows))


def remove(db: Transaction, position: int, text: str) -> None:
    if db.engine == "sqlite":
        db.insert("search", search="delete", rowid=position, words=_words(text))
        # A deletion only adds a marker that repeats the words. Merging the index drops both.
        db.insert("search", search="optimize")
    else:
        db.write("DELETE FROM search WHERE rowid = ?", position)


def matching(db: Transaction, words: list[str]) -> tuple[str, list[str]]:
    """Build an SQL condition, with its values, for the `messages m` that contain all the words."""
    conditions, values, phrases = [], [], []
    for word in words:
        if any(character.isalnum() for character in word):
            phrases.append((_words(word), len(word) >= 3 and word[-3:].isalpha()))
        else:  # the index holds no punctuation or emoji
            conditions.append(f"{'instr' if db.engine == 'sqlite' else 'strpos'}(m.body, ?) > 0")
            values.append(word)
    if phrases:
        positions, sought = _phrase_query(db, phrases)
        conditions.append(f"m.position IN ({positions})")
        values += sought
    return " AND ".join(conditions), values


def _phrase_query(db: Transaction, phrases: list[tuple[str, bool]]) -> tuple[str, list[str]]:
    if db.engine != "sqlite":
        from agora.record.postgres import search

        return search.matching(phrases)
    quoted = ('"' + phrase.replace('"', '""') + '"' + "*" * stem for phrase, stem in phrases)
    return "SELECT rowid FROM search WHERE search MATCH ?", [" ".join(quoted)]


def _words(text: str) -> str:
    """Prepare a text for the index.

    Where a script has no spaces each character is a word, and a phrase finds any run of them.
    """
    if text.isascii():
        return text
    from unicodedata import category, normalize

    def spaced(character: str) -> str:
        if category(character)[0] not in "LNM":  # SQLite takes the newer emoji for letters
            return " "
        return f" {character} " if unspaced(character) else character

    return "".join(map(spaced, normalize("NFKC", text)))
