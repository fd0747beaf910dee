import itertools

import numpy as np
import pytest

from simcore import SimcoreError
from simcore.recognition import RULES, UNDECIDED, decide, fuse

# The paper's Table 4, and the accuracies at SNR 5 in its Table 3.
TABLE_4 = np.array(
    [
        [0.1515, 0.3198, 0.1902, 0.1657, 0.1728],
        [0.1522, 0.3502, 0.1770, 0.1670, 0.1536],
        [2.6642e-5, 0.0273, 0.0002, 0.0136, 0.9588],
        [0.0015, 0.1768, 0.0023, 0.0796, 0.7399],
        [0.0035, 0.9801, 0.0033, 0.0026, 0.0105],
        [0.0090, 0.2558, 0.2733, 0.2491, 0.2128],
    ]
)
ACCURACIES = np.array([0.6732, 0.7889, 0.6222, 0.6611, 0.5411, 0.30])


@pytest.mark.parametrize(
    ("rule", "first", "expected", "tolerance"),
    [
        ("improved", 0, [0.0096, 0.6562, 0.0153, 0.0142, 0.2773, 0.0273], 1e-4),
        ("murphy", 0, [0.0241, 0.3681, 0.0426, 0.0473, 0.4842, 0.0337], 2e-3),
        ("gao", 0, [0.0400, 0.3581, 0.1158, 0.1108, 0.2915, 0.0838], 2e-3),
        ("dempster", 2, [0.0011, 0.2435, 0.0129, 0.0318, 0.6086, 0.1021], 2e-3),
    ],
)
def test_table_5(rule, first, expected, tolerance):
    np.testing.assert_allclose(fuse(TABLE_4[first:], ACCURACIES[first:], rule), expected, atol=tolerance)


def test_zadehs_example():
    sources = [[0.99, 0.01, 0], [0, 0.01, 0.99]]
    np.testing.assert_allclose(fuse(sources, [1, 1], "dempster"), [0, 1, 0, 0], atol=1e-12)
    np.testing.assert_allclose(fuse(sources, [1, 1], "murphy"), [0.4999, 0.0002, 0.4999, 0], atol=1e-5)


def test_dempster_matches_the_sum_over_all_intersections():
    sets = [frozenset([index]) for index in range(5)] + [frozenset(range(5))]
    masses = np.column_stack([ACCURACIES[:, None] * TABLE_4 / TABLE_4.sum(axis=1, keepdims=True), 1 - ACCURACIES])
    totals = np.zeros(6)
    for picks in itertools.product(range(6), repeat=6):
        if common := frozenset.intersection(*(sets[pick] for pick in picks)):
            totals[sets.index(common)] += masses[range(6), picks].prod()
    np.testing.assert_allclose(fuse(TABLE_4, ACCURACIES, "dempster"), totals / totals.sum(), atol=1e-12)


def test_fuzzy_and_bayes_by_hand():
    sources = [[1, 0], [0.5, 0.5], [0, 1]]
    np.testing.assert_allclose(fuse(sources, [0.8, 1, 0.2], "fuzzy"), [0.8, 0.2, 0])
    np.testing.assert_allclose(fuse(sources, [0.8, 1, 0.2], "bayes"), np.array([0.9 * 0.4, 0.1 * 0.6, 0]) / 0.42)


@pytest.mark.parametrize("rule", RULES)
def test_conflict_or_ignorance_is_undecided_and_never_nan(rule):
    for sources in ([[1, 0, 0], [0, 1, 0]], np.full((2, 7), 1 / 7)):
        for accuracy in (0, 1):
            masses = fuse(sources, [accuracy] * 2, rule)
            assert masses.sum() == pytest.approx(1)
            assert decide(masses) == UNDECIDED


@pytest.mark.parametrize("rule", RULES)
@pytest.mark.parametrize("sources", [1, 3, 600])
def test_fusion_is_a_distribution_whatever_the_order_of_sources_and_classes(rule, sources):
    generator = np.random.default_rng(0)
    shares, trust = generator.dirichlet([0.3] * 4, (2, 3, sources)), generator.random(sources)
    masses = fuse(shares, trust, rule)
    assert masses.min() >= 0
    np.testing.assert_allclose(masses.sum(axis=-1), 1)
    np.testing.assert_allclose(
        fuse(shares[1, 2, ::-1, ::-1], trust[::-1], rule)[[3, 2, 1, 0, 4]], masses[1, 2], atol=1e-9
    )


def test_decision_needs_a_lead_and_little_doubt():
    masses = [[0.2, 0.75, 0.05], [0.2, 0.7, 0.1], [0.48, 0.48, 0.04], [0.5, 0.45, 0.05]]
    assert decide(masses).tolist() == [1, UNDECIDED, UNDECIDED, 0]
    assert decide(masses, margin=0.1, doubt=0.2).tolist() == [1, 1, UNDECIDED, UNDECIDED]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ((TABLE_4, ACCURACIES, "dempser"), "Did you mean dempster"),
        ((TABLE_4, ACCURACIES[:5]), "one accuracy for each source"),
        ((TABLE_4, 100 * ACCURACIES), "from 0 to 1"),
        ((np.log(TABLE_4), ACCURACIES), "add up to 1"),
        ((TABLE_4 * np.nan, ACCURACIES), "add up to 1"),
    ],
)
def test_unusable_arguments_are_refused(arguments, words):
    with pytest.raises(SimcoreError, match=words):
        fuse(*arguments)
