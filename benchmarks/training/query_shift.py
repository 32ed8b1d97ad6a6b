"""Fit the shift that turns a question and its first answer into a query for the change. `successors` calls this."""

from typing import NamedTuple

import numpy as np
import torch
from lives import Life
from torch.nn import functional

from stilltrue.models.embedders import query_shift
from stilltrue.models.embedders.protocol import Embedder

RANK, EPOCHS, LIVES_A_STEP, DROPOUT, INVERSE_TEMPERATURE = 64, 5, 4, 0.3, 11


class Changes(NamedTuple):
    """Those of one life."""

    records: torch.Tensor
    queries: torch.Tensor
    wanted: torch.Tensor
    is_hidden: torch.Tensor
    """For each query, the records that do not compete: earlier ones, and the others on its matter."""


def changes_of(life: Life, embedder: Embedder) -> Changes | None:
    records = embedder.embed([record["text"] for record in life.records])
    wordings, anchors, wanted, hidden = [], [], [], []
    for question in life.questions:
        own = {int(label.ref[1:]) - 1: label.sign for label in life.labels if label.key == question["key"]}
        first = min((number for number, sign in own.items() if sign in "=>"), default=len(records))
        for change in (number for number, sign in own.items() if sign in ">-" and number > first):
            for wording in question["wordings"][:2] if question["category"] in ("update", "ended") else ():
                wordings.append(wording), anchors.append(first), wanted.append(change)
                hidden.append([n <= first or (n in own and n != change) for n in range(len(records))])
    if not wordings:
        return None
    asked = dict(zip(distinct := sorted(set(wordings)), embedder.embed(distinct), strict=True))
    queries = records[anchors] + np.array([asked[wording] for wording in wordings])
    return Changes(*map(torch.tensor, (records, queries, wanted, hidden)))


def fit_and_save(lives: list[Changes]) -> None:
    torch.manual_seed(0)
    size = lives[0].records.shape[1]
    constant, down, up = torch.zeros(size), 0.05 * torch.randn(RANK, size), torch.zeros(RANK, size)
    for tensor in (constant, down, up):
        tensor.requires_grad_()
    optimizer = torch.optim.AdamW(
        [{"params": [down, up]}, {"params": [constant], "weight_decay": 0}], 3e-3, weight_decay=2
    )
    for _ in range(EPOCHS):
        for batch in torch.randperm(len(lives)).split(LIVES_A_STEP):
            optimizer.zero_grad()
            for life in (lives[place] for place in batch):
                shifted = life.queries + constant + functional.dropout(life.queries, DROPOUT) @ down.T @ up
                logits = (INVERSE_TEMPERATURE * shifted @ life.records.T).masked_fill(life.is_hidden, -torch.inf)
                functional.cross_entropy(logits, life.wanted).backward()
            optimizer.step()
    np.save(query_shift.WEIGHTS_FILE, torch.vstack([constant, down, up]).detach().half().numpy())
    query_shift.load_weights.cache_clear()
