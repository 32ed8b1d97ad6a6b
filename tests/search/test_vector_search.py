import numpy as np
import pytest

from stilltrue.search.vector_search import VectorScan
from stilltrue.store.index.vectors import sign_bits


@pytest.fixture(scope="module", params=[(150_000, 384), (5_000, 100)])
def space(request):
    """Clustered unit vectors. The larger set is scanned by several threads."""
    count, dimensions = request.param
    chance = np.random.default_rng(0)
    centres = chance.standard_normal((count // 50, dimensions), np.float32)
    vectors = centres[chance.integers(len(centres), size=count)] + chance.standard_normal(
        (count, dimensions), np.float32
    )
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors, list(np.ascontiguousarray(sign_bits(vectors).T))


@pytest.mark.parametrize("one_in", [1, 3, 2000])
def test_the_shortlist_holds_the_nearest_of_the_allowed(space, one_in):
    vectors, words = space
    allowed = np.arange(len(vectors)) % one_in == 0
    for query in vectors[1:6]:
        shortlist = VectorScan(words, query).shortlist(allowed, 100)
        exact = np.flatnonzero(allowed)[np.argsort(-(vectors[allowed] @ query))[:5]]
        assert allowed[shortlist].all() and len(shortlist) <= 200 and set(exact) <= set(shortlist)


def test_a_scan_that_skips_what_is_not_allowed_gives_the_same_shortlist(space):
    vectors, words = space
    allowed = np.arange(len(vectors)) > 0.6 * len(vectors)
    whole, part = (VectorScan(words, vectors[7], within).shortlist(allowed, 20) for within in (None, allowed))
    assert sorted(part) == sorted(whole) and len(whole) >= 20
