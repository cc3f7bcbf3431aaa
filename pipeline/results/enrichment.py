"""Which labels each class is rich or poor in."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.stats import false_discovery_control

from promotree.models.stats.fisher import fisher_p_values, odds_ratios
from promotree.pipeline.inputs.labels import Labels, Numbers, testable
from promotree.pipeline.results.enrichment_schema import ALL_LABELS, SIGNIFICANT


def enrichment_table(
    classes: "pd.Series[str]", tss: Numbers | None, files: Sequence[Labels]
) -> pd.DataFrame:
    """`classes` is categorical, for every gene of the study; those with one are the background."""
    tables = [_tests(pd.Categorical(classes), tss, labels) for labels in files]
    tests = pd.concat(tables, ignore_index=True)
    if tests.empty:
        return pd.DataFrame()
    tests = tests.assign(q_value=false_discovery_control(tests["p_value"]), tests=len(tests))
    by_class = tests.groupby(["annotation", "class"])["p_value"]
    few = by_class.transform("size") <= ALL_LABELS
    return tests[few | (tests["q_value"] < SIGNIFICANT) | tests.index.isin(by_class.idxmin())]


def _tests(classes: "pd.Categorical[str]", tss: Numbers | None, labels: Labels) -> pd.DataFrame:
    genes = np.flatnonzero((classes.codes >= 0) & labels.known)
    present, row, sizes = np.unique(classes.codes[genes], return_inverse=True, return_counts=True)
    if len(present) < 2:
        return pd.DataFrame()
    inside = csr_array((np.ones_like(genes), (row, genes)), (len(present), len(classes)))
    both = (inside @ labels.carried(tss)).toarray().astype(np.int64)
    tested = testable(both.sum(axis=0), len(genes))
    both, names = both[:, tested], [label or labels.name for label in labels.labels[tested]]
    carriers = both.sum(axis=0)
    columns = {
        "class": classes.categories[present].repeat(len(names)),
        "annotation": labels.name,
        "label": names * len(present),
        "genes": both.ravel(),
        "class_genes": sizes.repeat(len(names)),
        "label_genes": np.tile(carriers, len(present)),
        "background": len(genes),
        "odds_ratio": odds_ratios(both, sizes, carriers).ravel(),
        "p_value": fisher_p_values(both, sizes, carriers).ravel(),
    }
    return pd.DataFrame(columns)
