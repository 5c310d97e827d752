"""Ensembles of several sizes from one fit, since a larger one starts with a smaller's members."""

from copy import copy
from typing import Any

from lib.ensemble.bagging import EasyEnsemble


def first_members(model: Any, size: int) -> Any:
    """The fitted ensemble as it stood after `size` bags, rounds or, in EasyEnsemble, subsets."""
    smaller = copy(model)
    smaller.estimators_ = model.estimators_[:size]
    if hasattr(model, "estimator_weights_"):
        smaller.estimator_weights_ = model.estimator_weights_[:size]
    return smaller


def at_sizes(name: Any, model: Any, sizes: list[int]) -> dict[tuple, Any]:
    """By (name, T), what `n_estimators=T` would have given: `variants` for `evaluate`."""
    if not isinstance(model, EasyEnsemble):
        return {(name, size): first_members(model, size) for size in sizes}
    smaller = {(name, size): copy(model) for size in sizes}
    for (_, size), each in smaller.items():
        each.estimators_ = [first_members(booster, size) for booster in model.estimators_]
    return smaller
