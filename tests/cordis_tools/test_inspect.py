import re

from tests.harness import WORD_COUNT
from workbench import Event, exposed


async def test_the_guide_and_any_one_service_fit_in_8_kb(agent):
    guide = await agent("cordis_inspect")
    names = [line.split()[0] for line in (await agent("cordis_inspect", what="services")).splitlines()]
    services = [await agent("cordis_inspect", what="services", name=name) for name in names]
    assert not any(text.startswith("Error") for text in services)
    assert len(guide.encode()) + max(len(text.encode()) for text in services) <= 8_000


async def test_the_guides_example_passes_its_own_tests(agent):
    code, tests = re.findall(r"```python\n(.*?)```", await agent("cordis_inspect"), re.DOTALL)
    assert "Warning" not in await agent.define(code, tests=tests)
    assert (await agent("cordis_test", id="p")).endswith("1 passed")


async def test_it_reports_whatever_is_live(agent, workbench):
    class Kettle:
        @exposed("exec")
        async def boil(self, litres: float = 1.5) -> str:
            """Boil some water."""

    def kitchen(ctx):
        ctx.provide("kettle", Kettle())
        ctx.declare(Event("kettle/boiled", float, "serial", "It is hot."))

    agent.root.plugin(kitchen)
    await agent.mount(WORD_COUNT, "words")
    expected = {
        ("services", "kettle"): "await ctx.kettle.boil(litres: float=1.5) -> str [exec]  # Boil some water.",
        ("events", None): "kettle/boiled [serial, host] float: It is hot.",
        ("graph", None): "kitchen [active] provides kettle",
        ("tools", None): "word_count (prototype:words)",
        ("config", "llm-openai-compatible"): "layer: bundle base",
        ("prototypes", None): "dyn-1 (words) version 1; version 1 is running",
        ("services", "ketle"): "Did you mean 'kettle'?",
    }
    for (what, name), part in expected.items():
        assert part in await agent("cordis_inspect", what=what, name=name)
