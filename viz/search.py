"""Find users by name, whether or not they are drawn."""

import heapq
import unicodedata
from collections.abc import Sequence

import pandas as pd

MOST_MATCHES = 5


class NameSearch:
    def __init__(self, labels: pd.Index) -> None:
        self._labels = labels
        self._names = [_normalised(str(label)) for label in labels.tolist()]

    def find(self, text: str) -> tuple[list[int], int]:
        """Return the best of the users whose names hold every word of the text, and how many such users there are.

        The very name comes first, then the same but for case or accents, then names that start with the text.
        """
        names, wanted = self._names, _normalised(text)
        users: Sequence[int] = range(len(names))
        for word in set(wanted.split()):
            users = [user for user in users if word in names[user]]

        def rank(user: int) -> int:
            if names[user] == wanted:
                return 0 if str(self._labels[user]) == text else 1
            return 2 if names[user].startswith(wanted) else 3

        return heapq.nsmallest(MOST_MATCHES, users, rank), len(users)


def _normalised(text: str) -> str:
    """Drop case, accents and doubled spaces, so that "jose garcia" finds José García."""
    if not text.isascii():
        text = "".join(letter for letter in unicodedata.normalize("NFKD", text) if not unicodedata.combining(letter))
    return " ".join(text.casefold().split())
