"""Converting pickles of version 0.2.1 and earlier, whose classes have since moved and changed."""

import inspect
import os
import pickle
import sys
from pathlib import Path
from types import SimpleNamespace
from typing import Any
from unittest.mock import patch

import joblib

from lib.core.classifier import Classifier
from lib.core.encoding import Encoder
from lib.core.labels import Classes
from lib.core.levels import plain
from lib.ensemble.bagging import Bagging
from lib.ensemble.boosting import AdaBoostM1
from lib.errors import InputError


class _OldEncoder:
    def __setstate__(self, old: dict) -> None:
        kinds = ["identifier" if at in old["ignored"] else k for at, k in enumerate(old["kinds"])]
        levels = {at: [plain(level) for level in index] for at, index in old["levels"].items()}
        levels |= {at: [False, True] for at, kind in enumerate(kinds) if kind == "boolean"}
        sources = list(range(len(kinds)))
        self.new = Encoder(old["named"], old["names"], kinds, levels, old["multiway"], sources, {})


class _Committee:
    """It held copies of an ensemble's members, which the ensemble has too."""


_OLD_MODULES: dict[str, Any] = {
    "lib.tree.encoding": SimpleNamespace(Encoder=_OldEncoder),
    "lib.tree.training": SimpleNamespace(Classes=Classes),
    "lib.ensemble.voting": SimpleNamespace(Committee=_Committee),
}


def _as_voter(member: Any) -> Any:
    """A member without `predict_proba` cast a plain vote, whatever its `decision_function` said."""
    if hasattr(member, "predict_proba"):
        return member
    return SimpleNamespace(member=member, classes_=member.classes_, predict=member.predict)


def _upgrade(model: Classifier, state: dict) -> None:
    old = state.get("attributes", state)  # a pickle that needs no converting passes through
    if "format" not in state:
        parameters = inspect.signature(type(model)).parameters.values()
        old = {each.name: each.default for each in parameters} | old  # those added since
        for name in ("_committee", "_sklearn_version"):
            old.pop(name, None)
        if "_encoder" in old:
            old["_encoder"] = old["_encoder"].new
            old |= {"_costs": None} if isinstance(model, Bagging) else {}
            if "estimator_" in old:
                old["estimator_"] = _as_voter(old["estimator_"])
            if "estimators_" in old and not isinstance(model, AdaBoostM1):  # which always votes
                old["estimators_"] = list(map(_as_voter, old["estimators_"]))
    model.__dict__.update(old)


def convert(old: str | os.PathLike, new: str | os.PathLike) -> None:
    """Rewrite a file of `pickle.dump` or `joblib.dump` as a pickle that both can load.

    It may hold our estimators anywhere, as in a pipeline. Like any pickle, it must be trusted.
    """
    if Path(new).exists():
        raise InputError(f"{new} exists already. Name a new file.")
    sys.modules.update(_OLD_MODULES)
    try:
        with patch.object(Classifier, "__setstate__", _upgrade):
            loaded = joblib.load(old)
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(
            f"Cannot load {old} ({type(error).__name__}: {error}). If it holds classes of your "
            "own, call lib.migration.convert(old, new) in the program that defines them."
        ) from None
    finally:
        for name in _OLD_MODULES:
            del sys.modules[name]
    Path(new).write_bytes(pickle.dumps(loaded))
