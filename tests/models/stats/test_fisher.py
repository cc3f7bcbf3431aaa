import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import fisher_exact

from promotree.models.stats.fisher import fisher_p_values, odds_ratios


@given(st.integers(0, 999), st.sampled_from([6, 20, 500, 60_000]), st.sampled_from([0, 0.05, 1]))
def test_every_class_and_set_has_scipy_s_fisher_test(seed, genes, effect):
    random = np.random.default_rng(seed)
    classes = np.arange(genes) % 2 if seed % 2 else random.choice(3, genes, p=[0.1, 0.3, 0.6])
    inside = (classes == np.unique(classes)[:, None]).astype(int)
    members = random.random((genes, 4)) < random.random(4) ** 3 + effect * inside[0, :, None]
    both, sizes, sets = inside @ members, inside.sum(axis=1), members.sum(axis=0)
    ratios, p_values = odds_ratios(both, sizes, sets), fisher_p_values(both, sizes, sets)
    for (row, column), k in np.ndenumerate(both):
        n, m = sizes[row], sets[column]
        expected = fisher_exact([[k, n - k], [m - k, genes - n - m + k]])
        assert ratios[row, column] == pytest.approx(expected.statistic, nan_ok=True)
        assert p_values[row, column] == pytest.approx(expected.pvalue, rel=1e-7, abs=1e-290)
