"""Draws all the pairs for a run, on every core."""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import batched
from random import Random
from typing import NamedTuple

from wildflare.errors import DataError
from wildflare.models.threads import thread_count
from wildflare.progress import track
from wildflare_plugins.training.answers import Answer
from wildflare_plugins.training.hallucination.pairs import Pair, Source
from wildflare_plugins.training.hallucination.support_desk import support_desk

_ROWS_PER_INVENTED_DOCUMENT = 16
_CONTEXTS_AT_ONCE = 200
_LOOSE_SPACE = re.compile(r" (?=[,.;:?!)]|'s\b|n't\b)|(?<=\() ")


class Outcome(NamedTuple):
    """What a run learnt from."""

    rows: int
    examples: int
    tokens: int


def draw[T](
    answers: Sequence[Answer],
    shares: Mapping[str, float],
    room: int,
    random: Random,
    prepare: Callable[[Pair], T | None],
) -> list[T]:
    """What `prepare` makes of each pair, from a share of each source's contexts. Excerpts fill `room`."""
    if len({answer.hallucinated for answer in answers}) < 2:
        raise DataError("training needs both right and hallucinated answers")
    by_context = defaultdict(list)
    for answer in (*answers, *support_desk(len(answers) // _ROWS_PER_INVENTED_DOCUMENT, random)):
        by_context[answer.context, answer.source].append(_untokenised(answer))
    groups = [group for (_, source), group in by_context.items() if random.random() < shares.get(source, 1)]
    random.shuffle(groups)
    jobs = list(batched(groups, _CONTEXTS_AT_ONCE))
    with ProcessPoolExecutor(thread_count()) as pool:
        drawn = pool.map(partial(_draw, prepare, room), jobs, [random.random() for _ in jobs])
        return [lesson for lessons in track(drawn, "Making pairs", len(jobs)) for lesson in lessons]


def repeated[T](lessons: Sequence[T], epochs: float, random: Random) -> list[T]:
    """Each lesson `epochs` times, on average."""
    if not (examples := [lesson for lesson in lessons for _ in range(int(epochs + random.random()))]):
        raise DataError(f"{epochs} epochs of these rows leave nothing to learn from: raise --epochs")
    return examples


def _draw[T](
    prepare: Callable[[Pair], T | None], room: int, groups: Sequence[Sequence[Answer]], seed: float
) -> list[T]:
    random = Random(seed)
    pairs: list[Pair] = []
    claims = [group[0].text.partition(". ")[0].strip().rstrip(".") + "." for group in groups]
    for at, group in enumerate(groups):
        pairs += Source(group, claims[:at] + claims[at + 1 :] or claims, room, random).pairs()
    return [lesson for lesson in map(prepare, pairs) if lesson is not None]


def _untokenised(answer: Answer) -> Answer:
    """Some sets put spaces around punctuation, which would tell the model the set."""
    if answer.spans:
        return answer
    return answer._replace(
        context=_LOOSE_SPACE.sub("", answer.context), text=_LOOSE_SPACE.sub("", answer.text)
    )
