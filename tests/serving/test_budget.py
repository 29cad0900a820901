"""The rules by which memory and threads are shared out."""

import asyncio
import threading

import pytest
from featurizers_server.base.problems import Problem
from featurizers_server.state.memory import Budget, Share
from starlette.requests import ClientDisconnect

MIB = 1 << 20


def test_a_request_over_the_budget_runs_alone_and_leaves_room_for_middling_ones():
    async def check():
        budget = Budget(1024 * MIB)
        huge, large, middling = Share(budget), Share(budget), Share(budget)
        await huge.reserve(0, body=5000 * MIB)
        await large.reserve(0, body=128 * MIB)
        with pytest.raises(Problem, match="max_inflight_bytes"):
            await Share(budget).reserve(0, body=33 * MIB)
        await middling.reserve(0, body=32 * MIB)
        waiting = asyncio.create_task(Share(budget).reserve(60, body=100 * MIB))
        await asyncio.sleep(0.05)
        assert not waiting.done()
        huge.release()
        await waiting
        assert budget.used == (128 + 32 + 100) * MIB

    asyncio.run(check())


def test_requests_that_hold_a_part_do_not_wait_for_one_another():
    async def finish(share):
        try:
            await share.reserve(60, reading=500 * MIB)
            return "done"
        except Problem as problem:
            return problem.code
        finally:
            share.release()

    async def check():
        budget = Budget(1024 * MIB)
        shares = [Share(budget) for _ in range(4)]
        for share in shares:
            await share.reserve(body=200 * MIB)
        ends = await asyncio.wait_for(asyncio.gather(*map(finish, shares)), 30)
        assert set(ends) == {"done", "overloaded"} and (budget.used, budget.waiting) == (0, 0)

    asyncio.run(check())


def test_work_that_turns_out_large_leaves_the_threads_of_small_work():
    async def check():
        budget, finish = Budget(1 << 40), threading.Event()

        def grow(share):
            share.need(batch=100 * MIB)
            finish.wait(60)

        shares = [Share(budget) for _ in range(40)]
        large = [asyncio.create_task(each.run(lambda each=each: grow(each))) for each in shares]
        try:
            await asyncio.sleep(0)
            assert await asyncio.wait_for(budget.run(lambda: "small"), 30) == "small"
            assert not any(each.done() for each in large)
        finally:
            finish.set()
        await asyncio.gather(*large)

    asyncio.run(check())


@pytest.mark.parametrize(("writes", "expected"), [(False, 3), (True, 10)])
def test_work_stops_when_its_client_leaves_unless_it_writes(writes, expected):
    done = []
    share = Share(Budget(MIB), lambda: len(done) >= 3)
    share.writes = writes

    def work():
        for batch in range(10):
            share.need()
            done.append(batch)

    try:
        asyncio.run(share.run(work))
    except ClientDisconnect:
        assert not writes
    assert len(done) == expected
