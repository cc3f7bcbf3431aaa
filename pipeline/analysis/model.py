"""A fitted model as versioned JSON, and its use on another cell line."""

import json
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from promotree.models.nodes import Floats, Node
from promotree.models.quantiles import landmarks, match_scale
from promotree.models.scales import Scale
from promotree.pipeline.errors import InputError

FORMAT = "promotree-model"
FORMAT_VERSION = 1
# With fewer of the training genes than this, as in another species, all genes set the scale.
MIN_SHARED_GENES = 100


@dataclass(frozen=True, repr=False)
class Model:
    """The tree and linear model of one cell line, with all that is needed to apply them."""

    cell_line: str
    features: tuple[str, ...]
    required: tuple[str, ...]
    """Features without which a gene has no class."""
    scoring: Mapping[str, Mapping[str, Any]]
    """How each feature that came from a track was scored."""
    scale: Scale
    tree: Node
    linear: Node
    genes: tuple[str, ...]
    landmarks: Mapping[str, Floats]
    """The quantiles of each feature among `genes`."""

    def __repr__(self) -> str:
        return f"<Model of {self.cell_line}: {len(self.tree.leaves())} classes>"

    def predict(self, scores: pd.DataFrame) -> pd.DataFrame:
        """Classes and expression from another cell line's (genes, features), in their own units.

        Depth and antibodies differ between cell lines, so each feature is first carried to this
        model's scale by rank. Ranks are taken among the training genes: a longer annotation, full
        of silent pseudogenes, would otherwise lift every real gene.
        """
        if lacking := [feature for feature in self.features if feature not in scores]:
            raise InputError(f"the model of {self.cell_line} needs {', '.join(lacking)}")
        scores = scores[list(self.features)].astype(float)
        shared = scores[scores.index.isin(self.genes)]
        shared = shared if len(shared) >= min(MIN_SHARED_GENES, len(self.genes)) else scores
        matched = {
            name: match_scale(scores[name].to_numpy(), landmarks(shared[name].to_numpy()), marks)
            for name, marks in self.landmarks.items()
        }
        X = self.scale.features(scores.assign(**matched))
        predicted = self.tree.predict(X)
        dropped = pd.Series("", X.index).mask(X.isna().all(axis=1), "no score for any feature")
        for feature in self.required:
            dropped = dropped.mask((dropped == "") & X[feature].isna(), f"no {feature} score")
        table = {
            "class": self.tree.classify(X),
            "predicted": predicted,
            "expression": self.scale.expression_units(predicted),
        }
        return pd.DataFrame(table, X.index).where(dropped == "").assign(dropped=dropped)

    def to_json(self) -> str:
        """The model as text."""
        record = {
            "format": FORMAT,
            "format_version": FORMAT_VERSION,
            "cell_line": self.cell_line,
            "features": self.features,
            "required": self.required,
            "scoring": self.scoring,
            "tree": self.tree.to_dict(self.features),
            "linear": self.linear.to_dict(self.features),
            "scale": self.scale.to_dict(),
            "landmarks": {name: values.tolist() for name, values in self.landmarks.items()},
            "genes": self.genes,
        }
        return json.dumps(record, allow_nan=False)

    @classmethod
    def from_json(cls, text: str | bytes, file: str = "model") -> Self:
        """The inverse of `to_json`; `file` names the text in errors."""
        try:
            record = json.loads(text)
            if record["format"] != FORMAT:
                raise ValueError(f"its format is {record['format']!r}")
            if record["format_version"] != FORMAT_VERSION:
                cause = f"is a model of format {record['format_version']}, not {FORMAT_VERSION}"
                raise InputError(cause, file, remedy="Upgrade promotree")
            features = tuple(record["features"])
            return cls(
                cell_line=record["cell_line"],
                features=features,
                required=tuple(record["required"]),
                scoring=dict(record["scoring"]),
                scale=Scale.from_dict(record["scale"]),
                tree=Node.from_dict(record["tree"], features),
                linear=Node.from_dict(record["linear"], features),
                genes=tuple(record["genes"]),
                landmarks={name: np.array(record["landmarks"][name], float) for name in features},
            )
        except (ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
            remedy = "Name a file in the models folder of a finished run"
            raise InputError(
                f"is not a whole promotree model ({error})", file, None, remedy
            ) from error
