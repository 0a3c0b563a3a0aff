import random
import threading
from concurrent.futures import Future, ThreadPoolExecutor

import pytest

from errata.errors import CallerLeft
from errata.flights import Flights


def read(flight, work, left=None, count=None):
    left, seen = left or Future(), []
    with flight.board("someone", work, left) as first:
        for step in flight.steps(left) if first else ():
            seen.append(step)
            if len(seen) == count:
                break
    return seen


@pytest.mark.parametrize("seed", range(5))
def test_the_work_is_done_once_and_each_reader_sees_it_in_order_whoever_leaves(seed):
    made, chance = [], random.Random(seed)
    flight, counts = Flights().book("key"), [chance.choice([None, chance.randrange(1, 300)]) for _ in range(16)]

    def work(cancelled):
        for step in range(300):
            made.append(step)
            threading.Event().wait(chance.choice([0, 0, 0.0001]))
            yield step

    with flight.board("the last to leave", work, Future()), ThreadPoolExecutor(16) as threads:
        seen = list(threads.map(lambda count: read(flight, work, count=count), counts))
    assert seen == [list(range(count or 300)) for count in counts]
    assert made == list(range(300))


def test_the_last_to_leave_cancels_work_that_is_waiting_and_the_next_starts_anew():
    flights, left, begun = Flights(), Future(), threading.Event()
    flight = flights.book("key")

    def work(cancelled):
        begun.set()
        yield cancelled.result(30)

    with ThreadPoolExecutor(1) as thread:
        reading = thread.submit(read, flight, work, left)
        assert begun.wait(30)
        left.set_result(None)
        assert isinstance(reading.exception(10), CallerLeft)
    assert (read(flight, work), flights.book("key") is flight) == ([], False)


def test_whoever_booked_in_time_gets_the_result_or_the_failure_after_the_end():
    flights = Flights()
    early, late = flights.book("key"), flights.book("key")

    def work(cancelled):
        yield 1
        raise ValueError("broke")

    with pytest.raises(ValueError, match="broke"):
        read(early, work)
    assert read(late, None, count=1) == [1]
    assert flights.book("key") is not early
