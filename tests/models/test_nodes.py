import json
import math
import subprocess
import sys

import numpy as np
import pytest

from promotree.models.named import NamedTree
from promotree.models.nodes import Equation, Node, Split
from tests.models.twins import PAPER_TREE, planted

NAMES = list("abcd")


@pytest.fixture(scope="module")
def tree():
    return NamedTree(PAPER_TREE).fit(*planted(0)[:2]).tree_


def test_an_equation_adds_the_missing_term_in_place_of_the_slope():
    equation = Equation(1.0, np.array([2.0, 3.0]), np.array([10.0, 20.0]))
    assert equation.terms([[1, np.nan]]).tolist() == [[2, 20]]
    assert equation.predict([[1, np.nan], [np.nan, 1]]).tolist() == [23, 14]
    with pytest.raises(ValueError, match="2 features"):
        equation.predict([[1.0]])


@pytest.mark.parametrize("missing_low", [False, True])
def test_a_score_at_the_threshold_is_low(missing_low):
    low = Split(0, 1.0, missing_low).is_low(np.array([1.0, 1.1, np.nan]))
    assert low.tolist() == [True, False, missing_low]


def test_genes_follow_the_splits_to_their_leaf(tree):
    X = np.array([[-2, -2, 1, 1], [-2, 2, 1, 1], [2, 0, 1, 1.0]])
    assert [node.name for node in tree.walk()] == ["all", "a-", "a-/b-", "a-/b+", "a+"]
    assert tree.classify(X).tolist() == ["a-/b-", "a-/b+", "a+"]
    assert tree.members(X)["a-"].tolist() == [True, True, False]
    own = [leaf.equation.predict(X)[gene] for gene, leaf in enumerate(tree.leaves())]
    assert tree.predict(X).tolist() == own


def test_json_gives_the_same_tree_back_in_any_column_order(tree):
    record = json.loads(json.dumps(tree.to_dict(NAMES), allow_nan=False))
    assert Node.from_dict(record, NAMES) == tree
    X = planted(1)[0]
    reordered = Node.from_dict(record, NAMES[::-1])
    np.testing.assert_allclose(reordered.predict(X[NAMES[::-1]]), tree.predict(X))


def test_a_split_on_missing_scores_is_plain_json(tree):
    split = Split(0, math.inf, missing_low=False)
    tree = Node("all", 9, tree.equation, (0,), split, tree.low, tree.high)
    assert (
        Node.from_dict(json.loads(json.dumps(tree.to_dict(NAMES), allow_nan=False)), NAMES) == tree
    )


@pytest.mark.parametrize(
    "damage",
    [
        lambda d: d.pop("low"),
        lambda d: d.pop("split"),
        lambda d: d["coef"].pop("a"),
        lambda d: d["split"].pop("threshold"),
        lambda d: d["split"].update(feature="z"),
        lambda d: d["split"].update(missing_low="no"),
        lambda d: d["high"].update(intercept=math.nan),
        lambda d: d["high"].update(intercept=10**400),
        lambda d: d["high"].update(name="all"),
        lambda d: d.update(predictors=[["a"]]),
        lambda d: d.update(high=None),
        lambda d: d.update(high=d),
    ],
)
def test_a_damaged_tree_is_refused(tree, damage):
    record = tree.to_dict(NAMES)
    damage(record)
    with pytest.raises(ValueError, match="malformed tree"):
        Node.from_dict(record, NAMES)


def test_applying_a_saved_tree_needs_no_scikit_learn():
    code = "import sys, promotree.models.nodes; print('sklearn' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
