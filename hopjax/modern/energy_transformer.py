"""The Energy Transformer block (Hoover et al. 2023)."""

from collections.abc import Mapping
from typing import Any

import equinox as eqx
import jax
import jax.numpy as jnp
from jaxtyping import Array, Float

from hopjax.core.backend.arithmetic import matmul
from hopjax.core.inputs.checks import as_count, as_one_key, as_positive
from hopjax.core.registry import register
from hopjax.modern.lagrangians import LayerNorm
from hopjax.modern.layered import Lagrangians, Layer, Synapse

Tokens = Float[Array, "tokens width"]


@register("energy transformer")
class EnergyTransformer(Lagrangians):
    """One layer of tokens with no leak, whose activity g is each token's layer norm. With
    K = W_K g and Q = W_Q g in each head, and the memories x,

    E = −(1/β) Σ_h Σ_C ln Σ_{B≠C} exp(β K_hB·Q_hC) − ½ Σ_B Σ_p max(x^p·g_B, 0)².

    A state has shape (tokens, width). To train it, differentiate through some steps of `hj.run`.

    The model is that of Hoover et al. (2023).

    Args:
        n_tokens, width: the shape of a state.
        n_memories: the number of x.
        head_size: by default width / num_heads.
        beta: by default 1/√head_size. It is not trained, since the weights can scale it.
    """

    query_weights: Float[Array, "heads head_size width"]
    key_weights: Float[Array, "heads head_size width"]
    memories: Float[Array, "memories width"]
    norm: LayerNorm
    n_tokens: int = eqx.field(static=True)
    beta: float = eqx.field(static=True)

    def __init__(
        self,
        n_tokens: int,
        width: int,
        num_heads: int,
        n_memories: int,
        *,
        key: Array,
        head_size: int | None = None,
        beta: float | None = None,
    ) -> None:
        self.n_tokens, width = as_count("n_tokens", n_tokens, 2), as_count("width", width, 2)
        num_heads = as_count("num_heads", num_heads, 1)
        n_memories = as_count("n_memories", n_memories, 1)
        head_size = as_count("head_size", width // num_heads if head_size is None else head_size, 1)
        self.beta = head_size**-0.5 if beta is None else float(beta)
        as_positive("beta", self.beta)
        heads_key, memories_key = jax.random.split(as_one_key(key))
        heads = jax.random.normal(heads_key, (2, num_heads, head_size, width)) / width**0.5
        self.query_weights, self.key_weights = heads
        self.memories = (
            jax.random.normal(memories_key, (n_memories, width)) / (n_memories + width) ** 0.5
        )
        self.norm = LayerNorm(1.0, jnp.zeros(width))

    def graph(self) -> tuple[dict[str, Layer], list[Synapse]]:
        tokens = Layer(self.norm, (self.n_tokens, self.memories.shape[-1]), leak=False)
        return {"tokens": tokens}, [
            Synapse("tokens", self._attention),
            Synapse("tokens", self._memory),
        ]

    def gather(self, by_name: Mapping[str, Any]) -> Any:
        return by_name["tokens"]

    def _attention(self, tokens: Tokens) -> Float[Array, ""]:
        def heads(weights: Array) -> Float[Array, "heads tokens head_size"]:
            projected = matmul(tokens, weights.reshape(-1, weights.shape[-1]).T)
            return projected.reshape(len(tokens), len(weights), -1).swapaxes(0, 1)

        scores = jax.vmap(matmul)(self.beta * heads(self.query_weights), heads(self.key_weights).mT)
        others = jnp.where(jnp.eye(len(tokens), dtype=bool)[None], -jnp.inf, scores)
        return -jax.nn.logsumexp(others, axis=-1).sum() / self.beta

    def _memory(self, tokens: Tokens) -> Float[Array, ""]:
        return -jnp.square(jax.nn.relu(matmul(tokens, self.memories.T))).sum() / 2
