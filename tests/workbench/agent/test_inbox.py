import asyncio

import pytest

from workbench import Input
from workbench.launcher.boot import booted
from workbench.launcher.launch import Launch
from workbench.llm.scripted import Raw, call


@pytest.fixture
async def ctx(workbench):
    async with booted(Launch(workbench.workspace, workbench.home, workbench.environ)) as root:
        yield root


def said(model):
    messages = model.requests[-1]["messages"][1:]
    return [message["content"] for message in messages if not message["content"].startswith("<note>")]


def during_first_request(ctx, *actions):
    def act(event):
        listener.dispose()
        for action in actions:
            action()

    listener = ctx.on("request/header", act)


async def test_steering_joins_the_turn_and_a_queued_message_starts_the_next(ctx, model):
    session = ctx.sessions.create()
    model.script.extend(["a", "b", "c"])
    during_first_request(
        ctx,
        lambda: ctx.inbox.queue(session, Input("later", "user")),
        lambda: ctx.inbox.steer(session, Input("sooner", "user")),
    )
    assert (await ctx.inbox.converse(ctx.loop, session, Input("go", "user"))).answer == "c"
    assert (said(model), session.latest("turn/end")["turn"]) == (["go", "a", "sooner", "b", "later"], 2)


async def test_what_was_not_sent_comes_back_after_a_failure(ctx, model):
    session = ctx.sessions.create()
    model.script.append(Raw(b"no", 400))
    during_first_request(ctx, lambda: ctx.inbox.steer(session, Input("keep me", "user")))
    assert (await ctx.inbox.converse(ctx.loop, session, Input("go", "user"))).error
    assert [message.text for message in ctx.inbox.take_back(session)] == ["keep me"]


async def test_a_cancel_ends_the_commands_processes_and_leaves_a_valid_history(ctx, model, workbench):
    session = ctx.sessions.create()
    model.script.append(
        call("bash", command="trap '' TERM; (flock held sh -c 'touch started; sleep 600') & wait")
    )
    turn = asyncio.ensure_future(ctx.loop.turn(session, "go"))
    while not (workbench.workspace / "started").exists():
        assert not turn.done()
        await asyncio.sleep(0.01)
    turn.cancel()
    await asyncio.wait([turn])
    model.script.extend([call("bash", command="flock -w 20 held echo free"), "done"])
    assert (await ctx.loop.turn(session, "again")).answer == "done"
    assert ["outcome is unknown" in said(model)[2], said(model)[-1]] == [True, "free"]
