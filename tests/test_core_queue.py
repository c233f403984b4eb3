"""Who gets a core next."""

import asyncio
import random

from bestfirst.verifier.processes.core_queue import CoreQueue


async def order(homes, worker):
    turns, served = CoreQueue(1), []

    async def wait(number, home):
        await turns.acquire(home)
        served.append(number)
        turns.release(worker)

    await turns.acquire()
    waiting = asyncio.gather(*(wait(*each) for each in enumerate(homes)))
    await asyncio.sleep(0)
    turns.release(worker)
    await waiting
    return served


async def test_a_worker_serves_first_its_own_and_then_new_work():
    assert await order(["other", None, "this", "other"], "this") == [2, 1, 0, 3]


async def test_nobody_is_overtaken_for_ever():
    assert (await order(["other", *["this"] * 30], "this")).index(0) == 4


async def test_cancellations_neither_lose_a_turn_nor_make_one():
    seeded, turns, holders, most = random.Random(0), CoreQueue(2), 0, 0

    async def use(pauses):
        nonlocal holders, most
        await turns.acquire(seeded.choice([None, "a", "b"]))
        holders += 1
        most = max(most, holders)
        try:
            for _ in range(pauses):
                await asyncio.sleep(0)
        finally:
            holders -= 1
            turns.release(seeded.choice("ab"))

    tasks = []
    for _ in range(2000):
        tasks.append(asyncio.create_task(use(seeded.randrange(6))))
        if seeded.random() < 0.5:
            seeded.choice(tasks[-6:]).cancel()
        await asyncio.sleep(0)
    await asyncio.gather(*tasks, return_exceptions=True)
    assert most == 2
    async with asyncio.timeout(5):
        await turns.acquire()
        await turns.acquire()


async def test_keys_take_turns():
    turns, served = CoreQueue(1), []

    async def wait(owner):
        await turns.acquire(owner=owner)
        served.append(owner)
        turns.release()

    await turns.acquire(owner="a")
    waiting = asyncio.gather(*map(wait, "aaaabbc"))
    await asyncio.sleep(0)
    turns.release()
    await waiting
    assert "".join(served) == "bcabaaa"
