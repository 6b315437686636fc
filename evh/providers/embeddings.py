"""The cosine between two texts' embeddings, from an endpoint or from a model on this machine."""

import math
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import cache
from typing import Any

from evh import findings
from evh.errors import EvhError, missing_extra
from evh.project.endpoints import LOCAL_EMBEDDINGS, Embeddings
from evh.providers.client import client_for
from evh.providers.failures import CallFailure, from_exception

Cosine = Callable[[str, str], float]


def cosine_from(settings: Embeddings, timeout: float = 300) -> Cosine:
    """Raises EvhError where the model is unavailable; the function raises CallFailure."""
    embed = _remote(settings, timeout) if settings.is_remote else _local(settings.model)

    def cosine(one: str, other: str) -> float:
        if not (one.strip() and other.strip()):
            raise CallFailure("empty_text", "an empty text has no embedding")
        try:
            first, second = ([float(x) for x in vector] for vector in embed([one, other]))
            dot = math.fsum(a * b for a, b in zip(first, second, strict=True))
            value = dot / (math.hypot(*first) * math.hypot(*second))
        except Exception as error:
            raise from_exception(error) from None
        if math.isnan(value):
            raise CallFailure("bad_reply", "the embeddings are not numbers")
        return round(value, 6)  # Later digits differ between processors.

    return cosine


def _remote(settings: Embeddings, timeout: float) -> Callable[[list[str]], Sequence[Any]]:
    create = client_for(settings, timeout).embeddings.create

    def embed(texts: list[str]) -> Sequence[Any]:
        # The SDK would ask for base64, which not every compatible server knows.
        reply = create(
            model=settings.model,
            input=texts,
            encoding_format="float",
            extra_body=settings.parameters,
        )
        return [each.embedding for each in reply.data]

    return embed


@cache
def _local(name: str) -> Callable[[list[str]], Sequence[Any]]:
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        raise missing_extra("embed", "a cosine with no [embeddings] endpoint") from None
    if name == LOCAL_EMBEDDINGS:
        with suppress(ValueError):  # It is known already.
            TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
    try:
        model = TextEmbedding(name)
    except Exception as error:
        message = f"the embedding model {name} could not be loaded: {error}"
        raise EvhError(
            findings.NO_EMBEDDINGS, message, "check the model's name and the network"
        ) from None
    return lambda texts: list(model.embed(texts))
