"""Fits corrections to the scores that the searches ran with.

One regression predicts whether a tactic helps, and another its time. Both are also given the
tactic's old score, so their other weights hold only what that score has missed.
"""

import math
from collections import Counter
from collections.abc import Iterator, Mapping

from sklearn.feature_extraction import DictVectorizer
from sklearn.linear_model import LogisticRegression, Ridge

from bestfirst.core.scores import ANY_RULE, Scores
from bestfirst.trainer.scores.examples import Example, Tried

_LEMMA, _OLD_SCORE = "\0lemma", "\0score"
_LEAST_THEOREMS = 5  # that must have a feature, so that no weight describes one theorem's proof
_MOST_TRIED = 60  # a long search counts no more than one of this many tactics
_PER_LOG_ODDS, _PER_LOG_SECONDS = 0.45, -0.15
_PENALTY = 6.0
_SMALLEST = 0.01

Feature = tuple[str, str]


def _features(example: Example, tried: Tried) -> Iterator[Feature]:
    yield from ((rule, feature) for rule in (tried.rule, ANY_RULE) for feature in example.features)
    yield from ((_LEMMA, lemma) for lemma in tried.lemmas)


def fit(before: Scores, searches: Mapping[str, list[Example]]) -> Scores:
    rows = {name: [(e, t) for e in own for t in e.tried] for name, own in searches.items()}
    theorems = Counter(
        f for own in rows.values() for f in {f for row in own for f in _features(*row)}
    )
    names = {
        feature: "\n".join(feature)
        for feature, count in theorems.items()
        if count >= _LEAST_THEOREMS
    }
    every = [row for own in rows.values() for row in own]
    if len({tried.helped for _, tried in every}) < 2:
        return before  # no tactic helped, or none failed
    vectorizer = DictVectorizer()
    matrix = vectorizer.fit_transform(
        {names[f]: 1.0 for f in _features(example, tried) if f in names}
        | {_OLD_SCORE: 5 * tried.score}
        for example, tried in every
    )
    shares = [min(1, _MOST_TRIED / len(own)) for own in rows.values() for _ in own]
    helps = LogisticRegression(C=1 / _PENALTY, max_iter=1000)
    helps.fit(matrix, [tried.helped for _, tried in every], shares)
    costs = Ridge(alpha=10 * _PENALTY).fit(
        matrix, [math.log(tried.seconds) for _, tried in every], shares
    )
    changes = _PER_LOG_ODDS * helps.coef_[0] + _PER_LOG_SECONDS * costs.coef_
    tables = {rule: dict(own) for rule, own in before.rules.items()} | {_LEMMA: dict(before.lemmas)}
    for name, change in zip(vectorizer.feature_names_, changes, strict=True):
        if name != _OLD_SCORE and abs(change) >= _SMALLEST:
            rule, feature = name.split("\n")
            table = tables.setdefault(rule, {})
            table[feature] = round(table.get(feature, 0) + float(change), 2)
    return Scores(lemmas=tables.pop(_LEMMA), rules=tables)
