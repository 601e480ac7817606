import pytest
from sklearn.utils.estimator_checks import parametrize_with_checks

from tests.estimators.examples import ALL, small


def expected_failures(estimator):
    if not getattr(estimator, "bootstrap", False):
        return {}
    reason = "A bootstrap by weight is not one of repeated rows; scikit-learn's lists this too."
    return {
        f"check_sample_weight_equivalence_on_{form}_data": reason for form in ("dense", "sparse")
    }


@pytest.mark.filterwarnings("ignore")
@parametrize_with_checks([small(kind) for kind in ALL], expected_failed_checks=expected_failures)
def test_scikit_learn_protocol(estimator, check, monkeypatch):
    # Without it, the check of array API input skips itself.
    monkeypatch.setenv("SCIPY_ARRAY_API", "1")
    check(estimator)
