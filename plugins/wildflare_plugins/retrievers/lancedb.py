"""The `lancedb` retriever."""

from __future__ import annotations

import re
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Literal

from pydantic import Field, field_validator

from wildflare.models import DEFAULT_EMBEDDER
from wildflare.plugin import Device, ModelName, Passage, PluginOptions, Query, Retriever
from wildflare.records import known_encoding
from wildflare_plugins.retrievers._sources.files import root_of

if TYPE_CHECKING:
    from wildflare_plugins.retrievers._lancedb.search import Searcher
    from wildflare_plugins.retrievers._lancedb.store import Store
    from wildflare_plugins.retrievers._sources.source import Source

DEFAULT_RERANKER = "cross-encoder/ms-marco-MiniLM-L6-v2"


class LanceDB(Retriever):
    """Searches your own files, through an index that keeps itself up to date on disk or S3."""

    name = "lancedb"
    threshold = 0.4
    inert = ("top_k",)

    class Options(PluginOptions):
        source: Path
        """A file, folder or glob: CSV, TSV, XLSX, JSON, JSON Lines, Parquet, Markdown, HTML, text or PDF."""
        index: Literal["hybrid", "whole", "key"] = "hybrid"
        """What to compare a question with: each `whole` record, its `key`, or both and their words."""
        top_k: int = Field(default=3, ge=1, le=100)
        """The most passages to return."""
        model: ModelName = DEFAULT_EMBEDDER
        """The embedder: a hub name or a folder."""
        rerank: ModelName | bool = False
        """A cross-encoder to read the best passages again. `true` is cross-encoder/ms-marco-MiniLM-L6-v2."""
        device: Device = "auto"
        """Where the models run."""
        store: Annotated[str, Field(min_length=1, json_schema_extra={"format": "path-or-url"})] | None = None
        """Where the index is kept: a folder or `s3://bucket/prefix`. By default, in the cache."""
        key_column: str | None = None
        """The column with the question or heading. By default, one such as `question` or `title`."""
        text_column: str | None = None
        """The column with the answer or text. By default, one such as `answer` or `text`."""
        id_column: str | None = None
        """The column that identifies a passage. By default `id`, or else the row's number."""
        encoding: str | None = None
        """The encoding of the files that are not UTF-8, such as `cp1252` or `shift_jis`."""

        @field_validator("source")
        @classmethod
        def _exists(cls, source: Path) -> Path:
            if root_of(source) is None:
                raise ValueError(f"cannot find {source}; a path is relative to the file that names it")
            return source

        @field_validator("rerank")
        @classmethod
        def _named(cls, rerank: str | bool) -> str | bool:
            return DEFAULT_RERANKER if rerank is True else rerank

        @field_validator("store")
        @classmethod
        def _is_reachable(cls, store: str | None) -> str | None:
            if store and "://" in store and not re.match(r"s3://[^/]", store):
                raise ValueError("a store is a folder or s3://bucket/prefix")
            return store

        @field_validator("encoding")
        @classmethod
        def _is_known(cls, encoding: str | None) -> str | None:
            return encoding and known_encoding(encoding)

    options: Options
    source: Source
    store: Store
    _searcher: Searcher

    def __init__(self, options: Options) -> None:
        super().__init__(options)
        self.remote = (options.store or "").startswith("s3://")

    def load(self) -> None:
        from wildflare.models.embedder import Embedder
        from wildflare.models.reranker import Reranker
        from wildflare_plugins.retrievers._lancedb.search import Searcher
        from wildflare_plugins.retrievers._lancedb.store import Store
        from wildflare_plugins.retrievers._sources.rows import Columns
        from wildflare_plugins.retrievers._sources.source import Source

        options = self.options
        columns = Columns(options.key_column, options.text_column, options.id_column)
        self.source = Source(options.source, columns, options.encoding, needs_keys=options.index == "key")
        embedder = Embedder(options.model, options.device)
        reranker = Reranker(str(options.rerank), options.device) if options.rerank else None
        self.store = Store(options.store, self.source, options.index, embedder)
        self._searcher = Searcher(self.store, embedder, reranker)

    def retrieve(self, query: Query) -> list[Passage]:
        return self._searcher.search(query, self.options.top_k)
