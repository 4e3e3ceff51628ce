"""Writes that share a commit."""

import asyncio

from longreach.calls.lockstep import Commits
from longreach.core.calls import Reply, Request
from longreach.core.errors import RunStopped
from longreach.store.calls import CallKey
from longreach.store.run import Store


def saving(store, number, text="yes"):
    return lambda: store.calls.save(CallKey(str(number), 0, "m"), Request((f"{number}?",), 8), Reply(text), 1, None)


async def write(commits, *writes):
    return await asyncio.gather(*map(commits.write, writes), return_exceptions=True)


def test_a_reply_is_stored_although_its_trial_is_cancelled(tmp_path):
    async def cancelled(store):
        task = asyncio.create_task(Commits(store).write(saving(store, 1)))
        await asyncio.sleep(0)
        task.cancel()
        await asyncio.wait([task])

    with Store.write(tmp_path) as store:
        asyncio.run(cancelled(store))
        with Store.read(tmp_path) as reader:
            assert [call.reply.text for call in reader.calls.of("1")] == ["yes"]


def test_a_full_disk_fails_every_write_of_a_commit_and_leaves_no_stale_id(tmp_path):
    with Store.write(tmp_path) as store:
        commits = Commits(store)
        store.database.execute("PRAGMA max_page_count = 1")
        errors = asyncio.run(write(commits, saving(store, 1), saving(store, 2, "long " * 9999)))
        assert [type(error) for error in errors] == [RunStopped, RunStopped]
        assert store.calls.of("1") == []
        store.database.execute("PRAGMA max_page_count = 9999")
        assert asyncio.run(write(commits, saving(store, 3))) == [None]
        assert [store.calls.of(scope)[0].request.content for scope in "123"] == ["1?", "2?", "3?"]


def test_a_faulty_write_keeps_no_other_out(tmp_path):
    with Store.write(tmp_path) as store:
        errors = asyncio.run(write(Commits(store), saving(store, 1), saving(store, 2, object()), saving(store, 3)))
        assert [type(error) for error in errors if error] == [TypeError]
        assert [len(store.calls.of(scope)) for scope in "123"] == [1, 0, 1]
