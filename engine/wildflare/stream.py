"""Iterators over the text of a streamed answer that is safe to show."""

from __future__ import annotations

from collections.abc import AsyncGenerator, AsyncIterable, Callable, Generator, Iterable
from itertools import islice
from typing import Self

from wildflare.errors import InputError
from wildflare.pipeline.output import Output
from wildflare.pipeline.release import Release
from wildflare.pipeline.threads import offload, run, wait_on
from wildflare.verdict import Verdict

type Start = Callable[[], Output]
"""Masks the question, which is work that an async stream does off the event loop."""


class _Ending:
    _verdict: Verdict | None = None

    @property
    def verdict(self) -> Verdict:
        """The verdict on the whole answer."""
        if self._verdict is None:
            raise InputError("a stream has no verdict until it has been read to its end")
        return self._verdict


class Stream(_Ending):
    """Its pieces join to `verdict.text`. After a block it just ends, with the message in `verdict.text`."""

    def __init__(self, chunks: Iterable[str], start: Start) -> None:
        if not isinstance(chunks, Iterable):
            raise InputError("`chunks` must be an iterable of text; for an async one, use `astream`")
        self._pieces = self._read(chunks, start)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> str:
        return next(self._pieces)

    def close(self) -> None:
        self._pieces.close()

    def _read(self, chunks: Iterable[str], start: Start) -> Generator[str]:
        release = Release(start())
        for chunk in chunks:
            if text := release.feed(chunk):
                yield text
            if release.overflowed:
                break
        rest, self._verdict = release.finish()
        if rest:
            yield rest


class AsyncStream(_Ending):
    """`Stream`, for `async for`."""

    def __init__(self, chunks: AsyncIterable[str] | Iterable[str], start: Start) -> None:
        self._pieces = self._read(chunks if isinstance(chunks, AsyncIterable) else _arriving(chunks), start)

    def __aiter__(self) -> Self:
        return self

    async def __anext__(self) -> str:
        return await anext(self._pieces)

    async def aclose(self) -> None:
        await self._pieces.aclose()

    async def _read(self, chunks: AsyncIterable[str], start: Start) -> AsyncGenerator[str]:
        release = Release(await offload(start))
        async for chunk in chunks:
            if text := await run(release.is_quick(chunk), release.feed, chunk):
                yield text
            if release.overflowed:
                break
        rest, self._verdict = await run(release.is_quick(), release.finish)
        if rest:
            yield rest


async def _arriving(chunks: Iterable[str]) -> AsyncGenerator[str]:
    """A plain iterable may wait on the network, so it is read off the event loop."""
    remaining = iter(chunks)
    while batch := await wait_on(lambda: list(islice(remaining, 1))):
        yield batch[0]
