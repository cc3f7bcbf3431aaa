from contextlib import suppress
from itertools import product

import numpy as np
import pytest

from promotree.models.exhaustive import ExhaustiveTree, check_search_size, search_size
from promotree.models.linear import LinearModel
from promotree.models.named import NamedTree
from tests.models.twins import awkward, planted


def structures(features, depth):
    yield None
    for feature in features if depth else ():
        below = list(structures(features - {feature}, depth - 1))
        for low, high in product(below, below):
            yield {"split": feature, "low": low, "high": high}


@pytest.mark.parametrize(
    ("seed", "depth", "predictors", "min_leaf"),
    [(0, 1, None, 12), (1, 2, None, 12), (2, 2, [0], 12), (3, 3, [1, 2], 12), (4, 3, [], 50)],
)
def test_it_equals_the_best_named_tree_of_every_structure(seed, depth, predictors, min_leaf):
    X, y, y_test = awkward(seed, 400)
    noise = np.mean((y_test - LinearModel(predictors).fit(X, y).predict(X)) ** 2)

    def cost(tree):
        leaves = tree.leaves()
        terms = sum(1 + len(leaf.predictors) + (2 in leaf.predictors) for leaf in leaves)
        price = np.log(len(y)) * noise
        return np.sum((y_test - tree.predict(X)) ** 2) + price * (terms + len(leaves) - 1)

    named = []
    for structure in structures({0, 1, 2}, depth):
        with suppress(ValueError):  # too few genes for so many leaves
            named.append(NamedTree(structure, predictors, min_leaf).fit(X, y, y_test).tree_)
    found = ExhaustiveTree(depth, predictors, min_leaf).fit(X, y, y_test).tree_
    assert found.split
    assert found in named
    assert cost(found) == pytest.approx(min(map(cost, named)))


def test_it_finds_planted_classes():
    X, y, _ = planted(0, noise=1)
    tree = ExhaustiveTree().fit(X.assign(a=X["a"] > 0), y).tree_
    assert [leaf.name for leaf in tree.leaves()] == ["a-/b-", "a-/b+", "a+"]


def test_more_leaves_do_not_win_for_free():
    X = planted(0)[0]
    y = X["c"] + np.random.default_rng(1).normal(size=len(X))
    assert ExhaustiveTree(predictors=["c"]).fit(X, y).tree_.split is None


@pytest.mark.parametrize(("features", "depth"), list(product(range(4), range(5))))
def test_the_size_is_the_number_of_structures(features, depth):
    assert search_size(features, depth) == len(list(structures(set(range(features)), depth)))


def test_a_search_too_large_is_refused_with_its_size():
    check_search_size(5, 3)
    with pytest.raises(ValueError, match=f"{search_size(18, 3):,} trees"):
        ExhaustiveTree(3).fit(np.eye(18), np.arange(18))
    with pytest.raises(ValueError, match=r"over 10\^\d+ trees"):
        check_search_size(500, 10**9)
