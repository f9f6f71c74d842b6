import numpy as np

from keepgate.search import Trial
from keepgate.search.evidence import Evidence
from keepgate.search.regression import regress


def test_solving_case_by_case_equals_one_dense_regression():
    random, evidence = np.random.default_rng(0), Evidence(list("0123456"))
    for _ in range(60):
        mixture = tuple(edit for edit in "abcd" if random.random() < 0.5)
        evidence.add(Trial(mixture, str(random.integers(7))), random.random(), None, None)
    table = evidence.table([])
    x, y, noise = table.on, table.score, random.uniform(0.5, 2, 60)
    own = random.uniform(0.1, 3, (7, 4)).astype(np.float32)
    case = table.by_row(table.cases)
    within = (case[:, None] == case) * ((x * table.by_row(own)) @ x.T) + np.diag(noise)
    inverse = np.linalg.inv(within + x @ x.T)

    data = regress(table, x, y, noise, own)
    mean, covariance = data.posterior(np.eye(4), np.zeros(4))
    sureness, surprise = data.surprises(mean, covariance)

    assert np.allclose(mean, x.T @ inverse @ y, atol=1e-4)
    assert np.allclose(covariance, np.eye(4) - x.T @ inverse @ x, atol=1e-4)
    assert np.allclose(sureness, np.diag(inverse), atol=1e-4)
    assert np.allclose(surprise, inverse @ y, atol=1e-4)
