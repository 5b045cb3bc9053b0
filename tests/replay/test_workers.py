import pytest

from edge.replay.workers import in_order


@pytest.mark.parametrize("workers", [1, 2])
def test_jobs_are_taken_only_a_few_ahead_of_their_results(workers):
    taken = []
    jobs = (taken.append(n) or -n for n in range(30))
    seen = [(result, len(taken)) for result in in_order(abs, jobs, workers, most_ahead=4)]
    assert [result for result, _ in seen] == list(range(30))
    assert max(count - result for result, count in seen) == 4
