import asyncio
from concurrent.futures import ThreadPoolExecutor

import numpy as np

import unspoof
from unspoof.service.calls import Calls, Shared
from unspoof.service.limits import Limits
from unspoof.service.metrics import Metrics
from unspoof.service.records import Records
from unspoof.service.websocket import Peer


def test_a_call_with_a_backlog_takes_turns_with_the_others(model):
    order, shared = [], Shared(Metrics({"version": "0"}), Records(9))

    async def call(calls, name, seconds):
        async with calls.open(name, name, ["inbound"], {}) as parties:
            await parties["inbound"].start(8000)
            await parties["inbound"].add_audio(np.zeros(8000 * seconds, np.float32))
        order.append(name)

    async def both(thread):
        def compute(*work):
            return asyncio.wrap_future(thread.submit(*work))

        calls = Calls(unspoof.load_model(model), Limits(), compute, shared)
        await asyncio.gather(call(calls, "long", 30), call(calls, "short", 2))

    with ThreadPoolExecutor(1) as thread:
        asyncio.run(both(thread))
    assert order == ["short", "long"]


def test_answers_do_not_pile_up_for_a_peer_that_never_reads():
    class Deaf:
        async def send_json(self, answer):
            sent.append(answer)
            await asyncio.Event().wait()

    async def talk():
        peer = Peer(Deaf(), Limits(patience=0.05))
        for second in range(5):
            peer.offer({"seconds": second})
            await asyncio.sleep(0)
        await peer.close({"final": True})

    sent = []
    asyncio.run(talk())
    assert sent == [{"seconds": 0}]
