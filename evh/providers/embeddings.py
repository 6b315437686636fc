"""The cosine between two texts' embeddings, from an endpoint or from a model on this machine."""

import math
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager, suppress
from functools import cache
from typing import Any

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from evh import findings
from evh.errors import EvhError, missing_extra
from evh.project.endpoints import LOCAL_EMBEDDINGS, Embeddings
from evh.providers.client import ModelClient
from evh.providers.failures import CallFailure, from_exception
from evh.providers.output import Output
from evh.providers.usage import model_output


class _Embedding(Struct):
    embedding: list[float]


@contextmanager
def embedding_model(settings: Embeddings, timeout: float) -> Iterator[Callable[[str, str], Output]]:
    """From two texts to their cosine, with what it cost.

    Raises EvhError where the model is unavailable. The function raises CallFailure.
    """
    if not settings.is_remote:
        cosine = cosine_from(settings)
        yield lambda one, other: Output(cosine(one, other))
        return
    with closing(ModelClient(settings, "embeddings", timeout)) as client:

        def call(one: str, other: str) -> Output:
            reply = client.post({"input": _texts(one, other), "encoding_format": "float"})
            try:
                rows = msgspec.convert(reply.get("data"), tuple[_Embedding, _Embedding])
            except msgspec.ValidationError:
                raise client.unreadable(reply, "two embeddings") from None
            output = model_output(_cosine(row.embedding for row in rows), reply, settings)
            sent = output.tokens if output.input_tokens is None else output.input_tokens
            return replace(output, input_tokens=sent, output_tokens=None if sent is None else 0)

        yield call


def cosine_from(settings: Embeddings) -> Callable[[str, str], float]:
    """The same, for a model on this machine, which is free and holds no connection."""
    model = _local(settings.model)

    def cosine(one: str, other: str) -> float:
        try:
            return _cosine(model.embed(_texts(one, other)))
        except Exception as error:
            raise from_exception(error) from None

    return cosine


def _texts(*texts: str) -> list[str]:
    if not all(text.strip() for text in texts):
        raise CallFailure("empty_text", "an empty text has no embedding")
    return list(texts)


def _cosine(vectors: Iterable[Iterable[float]]) -> float:
    first, second = ([float(x) for x in vector] for vector in vectors)
    with suppress(ValueError, ArithmeticError):
        dot = math.fsum(a * b for a, b in zip(first, second, strict=True))
        if math.isfinite(value := dot / (math.hypot(*first) * math.hypot(*second))):
            return round(value, 6)  # Later digits differ between processors.
    raise CallFailure("bad_reply", "the embeddings are zero, not numbers, or of two lengths")


@cache
def _local(name: str) -> Any:
    try:
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType
    except ImportError:
        raise missing_extra("embed", "a cosine with no [embeddings] endpoint") from None
    if name == LOCAL_EMBEDDINGS:
        with suppress(ValueError):  # It is known already.
            TextEmbedding.add_custom_model(name, PoolingType.MEAN, True, ModelSource(hf=name), 384)
    try:
        return TextEmbedding(name)
    except Exception as error:
        message = f"the embedding model {name} could not be loaded: {error}"
        raise EvhError(
            findings.NO_EMBEDDINGS, message, "check the model's name and the network"
        ) from None
