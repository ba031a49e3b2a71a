"""Small wishes for the tests, and the tests that they are kept with."""


def version(answer, tool="which"):
    code = f'inject = ["tools"]\ndef apply(ctx):\n    ctx.tools.register(lambda: {answer!r}, {tool!r})\n'
    return {"code": code, "tests": f"async def test_it(bench):\n    assert await bench.call({tool!r})\n"}


GUARD = {
    "code": """
import os
inject = ["tools"]
permissions = ["observe", "workspace:read"]

def apply(ctx):
    if os.path.exists("break-the-guard"):
        raise RuntimeError("the guard broke")
    ctx.tools.guard(lambda call: "no rm" if "rm " in call.arguments["command"] else None, tools=["bash"])
""",
    "tests": "async def test_it(bench):\n    assert await bench.denied('bash', command='rm a')\n",
}


def chat(workbench, *lines, script=()):
    """A chat in which the user types these lines."""
    ran = workbench(stdin="".join(f"{line}\n" for line in lines), script=script)
    assert ran.status == 0, ran.stderr
    return ran
