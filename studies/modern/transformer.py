"""Every head of a pretrained encoder, run as one Hopfield update on the model's own queries, keys
and values for a padded batch of three passages. A head's metastable size is the median, over the
longest passage, of how few tokens hold 90% of a query's weight. It needs `hopjax[pretrained]` and
the full size. HOPJAX_MODEL names another BERT, RoBERTa or DistilBERT model, or its folder."""

import importlib.util
import os
from pathlib import Path
from typing import Any

import jax
import numpy as np
import xarray as xr

import hopjax as hj
from studies import UnavailableError
from studies.claims import Claim, explore, judge

TITLE = "A pretrained transformer"
PASSAGES = [
    "A network of simple units can store a picture as a valley in a landscape of energy. When it "
    "is shown a torn or noisy copy, the state rolls downhill and the picture comes back whole. "
    "Too many pictures make the valleys merge, and then the network remembers things that it has "
    "never seen. Steeper valleys hold more pictures, and the steepest of them need only a single "
    "step.",
    "The salesman left the harbour at dawn and visited each of the ten towns once.",
    "Rain fell all night.",
]
# The ends of the names of the query, key, value and output projections, in either family.
ROLES = [
    ("self.query", "q_lin"),
    ("self.key", "k_lin"),
    ("self.value", "v_lin"),
    ("attention.output.dense", "out_lin"),
]


def record(name: str) -> tuple[np.ndarray, np.ndarray]:
    """Queries, keys, values and the heads' outputs, as (4, layers, passages, heads, tokens, width);
    and which tokens are not padding."""
    import torch
    from transformers import AutoModel, AutoTokenizer

    model, seen = AutoModel.from_pretrained(name).float().eval(), [[], [], [], []]
    for role, endings in enumerate(ROLES):

        def keep(_: Any, inputs: Any, output: Any, role: int = role) -> None:
            seen[role].append((inputs[0] if role == 3 else output).numpy().copy())

        for label, module in model.named_modules():
            if label.endswith(endings):
                module.register_forward_hook(keep)
    tokens = AutoTokenizer.from_pretrained(name)(PASSAGES, padding=True, return_tensors="pt")
    with torch.no_grad():
        model(input_ids=tokens["input_ids"], attention_mask=tokens["attention_mask"])
    if not all(seen):
        raise UnavailableError(f"{name} is not laid out as BERT or DistilBERT is")
    rows = np.array(seen)
    heads = rows.reshape(*rows.shape[:-1], model.config.num_attention_heads, -1).swapaxes(3, 4)
    return heads, tokens["attention_mask"].numpy() == 1


def run(key: jax.Array, full: bool) -> xr.Dataset:
    if not full or importlib.util.find_spec("transformers") is None:
        raise UnavailableError("it needs the full size, and hopjax[pretrained]")
    name = os.environ.get("HOPJAX_MODEL", "sentence-transformers/all-MiniLM-L6-v2")
    (queries, keys, values, outputs), used = record(name)
    beta, mask = keys.shape[-1] ** -0.5, used[None, :, None]

    def gaps(beta: float) -> np.ndarray:
        ours = hj.modern.Memory(keys, beta, mask, values=values).retrieve(queries)
        return np.abs(np.where(mask[..., None], ours - outputs, 0)).max((1, 3, 4))

    memory, dims = hj.modern.Memory(keys[:, 0], beta), ("layer", "head")
    settled = hj.recall(memory, queries[:, 0]).state
    first, last = (
        np.median(hj.modern.classify(memory, q).size, -1) for q in (queries[:, 0], settled)
    )
    return xr.Dataset(
        {
            "difference": (dims, gaps(beta)),
            "control": (dims, gaps(2 * beta)),
            "one_step": (dims, first),
            "fixed_point": (dims, last),
        },
        {"layer": np.arange(1, len(keys) + 1)},
        {"model": Path(name).name, "tokens": used.shape[1]},
    )


def claims(result: xr.Dataset) -> list[Claim]:
    sizes = ", ".join(f"{size:g}" for size in result.one_step.median("head").values)
    return [
        judge(
            f"Each of the {result.difference.size} heads of {result.model} is one Hopfield update",
            "exactly (here: within 1e-4, where twice the β is not)",
            f"within {result.difference.max():.1e}; control at least {result.control.min():.1e}",
            result.difference.max() <= 1e-4 < result.control.min(),
        ),
        explore(
            f"The median head's metastable size in each layer, of {result.tokens} tokens", sizes
        ),
    ]
