"""Sums over the sides of a cut against plain least squares, on either side of `WIDE`."""

import numpy as np
import pytest

from promotree.models.search.crossproducts import Design, fit_sums, side_errors, side_products


@pytest.mark.parametrize("terms", [3, 25, 45])
def test_each_side_has_the_fit_of_its_own_genes(terms):
    random = np.random.default_rng(terms)
    Z = np.c_[np.ones(900), random.normal(size=(900, terms))]
    rows, cuts = random.permutation(900)[:800], np.array([100, 100, 600, 700])
    given = Z, rows, cuts, Z[rows].T @ Z[rows]
    errors = side_errors(*given, [0, 1], 1e-9)
    np.testing.assert_array_equal(side_errors(*given, [1], 1e-9), errors * [[0], [1]])
    sums = fit_sums(np.array(side_products(*given)), 1, len(Z))
    for place, cut in enumerate(cuts):
        for side, own in enumerate((Z[rows[:cut]], Z[rows[cut:]])):
            fitted = own[:, :-1] @ np.linalg.lstsq(own[:, :-1], own[:, -1])[0]
            assert errors[side, place] == pytest.approx(np.sum((own[:, -1] - fitted) ** 2))
            assert sums[[0, 3], side, place] == pytest.approx([len(own), fitted @ fitted])


def test_remembered_products_are_of_the_very_genes_and_response_that_are_asked_for():
    random = np.random.default_rng(0)
    design = Design(random.normal(size=(6, 2)), random.normal(size=6), [0, 1])
    design.products(np.arange(6))
    designs = design, design.less(random.normal(size=6))
    for own in random.choice(designs, 400):  # So few genes often come again, some twice over.
        rows = random.integers(6, size=random.integers(3)) if random.integers(9) else np.arange(6)
        np.testing.assert_allclose(own.products(rows), own.Z[rows].T @ own.Z[rows], atol=1e-12)
