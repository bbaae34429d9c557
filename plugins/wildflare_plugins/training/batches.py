"""Turns many texts into batches of token ids, and reads them with a model."""

from __future__ import annotations

import copy
from collections.abc import Callable, Iterable, Iterator, Sequence, Sized
from itertools import batched, chain

import numpy as np
import torch
from torch import Tensor, nn

from wildflare.models.tokenizer import Tokenizer
from wildflare.progress import track
from wildflare_plugins.training.hardware import best_device, quickest_dtype

_TEXTS_AT_ONCE = 16_384
_READING_TOKENS_ON_A_CPU, _READING_TOKENS = 1024, 32_768
# A GPU's kernels are quickest on such lengths.
_LENGTH_STEP = 8


class BulkTokenizer(Tokenizer):
    """Tokenises on every core."""

    def ids_of_each(self, texts: Iterable[str]) -> dict[str, list[int]]:
        return {
            text: encoding.ids
            for group in batched(dict.fromkeys(texts), _TEXTS_AT_ONCE)
            for text, encoding in zip(group, self._native.encode_batch_fast(group, False), strict=True)
        }


def padded(rows: Sequence[list[int]], device: torch.device) -> tuple[Tensor, Tensor]:
    """Token ids and their mask."""
    lengths = np.array([len(row) for row in rows])
    mask = np.arange(-(-lengths.max() // _LENGTH_STEP) * _LENGTH_STEP) < lengths[:, None]
    ids = np.zeros(mask.shape, np.int64)
    ids[mask] = np.fromiter(chain.from_iterable(rows), np.int64, lengths.sum())
    return on(device, ids), on(device, mask).long()


def on(device: torch.device, values: object) -> Tensor:
    """Values as a tensor there. The copy does not wait for the device's other work."""
    return torch.as_tensor(values).to(device, non_blocking=True)


def by_length(rows: Sequence[Sized], tokens: int) -> Iterator[list[int]]:
    """The indexes of `rows`, in batches of about one length."""
    order = sorted(range(len(rows)), key=lambda at: len(rows[at]))
    while order:
        size = max(1, round(tokens / len(rows[order[-1]])))
        yield order[-size:]
        del order[-size:]


def read_all[Network: nn.Module](
    network: Network,
    rows: Sequence[list[int]],
    description: str,
    read: Callable[[Network, Tensor, Tensor], Tensor] = nn.Module.__call__,
) -> Tensor:
    """What the network makes of each row's ids and mask, in the rows' order."""
    device = best_device()
    quick = copy.deepcopy(network).to(device, quickest_dtype(device)).eval()
    batches = list(by_length(rows, _READING_TOKENS_ON_A_CPU if device.type == "cpu" else _READING_TOKENS))
    with torch.no_grad():
        results = [
            read(quick, *padded([rows[at] for at in batch], device)).float().clone()
            for batch in track(batches, description)
        ]
    return torch.cat(results).cpu()[torch.tensor(list(chain.from_iterable(batches))).argsort()]
