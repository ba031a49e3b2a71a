"""Finds the commands in a shell script, without running or expanding anything."""

import re
import shlex
from collections.abc import Iterator
from pathlib import PurePath

SHELLS = {"sh", "bash", "zsh", "dash"}
# Words that come before the real command.
PREFIXES = {"if", "then", "elif", "else", "while", "until", "do", "!"}
WRAPPERS = {"sudo", "env", "command", "exec", "time", "timeout", "nice", "nohup", "xargs", "find"}

HERE_DOCUMENT = re.compile(r"""(?ms)^([^\n]*?)(?<!<)<<-?\ *['"\\]?(\w+)['"]?([^\n]*)\n(.*?)^\t*\2$""")
QUOTED = r"""\\.|'[^']*'|"(?:[^"\\]|\\.)*"|`[^`]*`"""
TOKEN = re.compile(
    rf"""(?sx) \#[^\n]* | (?P<redirect> \d*[<>]+[&|]? | &>>? ) | (?P<mark> [;&|()\n] | [{{}}](?=\s) )
    | (?P<word> (?: {QUOTED} | [^\s;&|()<>`'"\\] )+ )"""
)
SUBSTITUTION = re.compile(r"\\.|\$\(([^)]*)|`([^`]*)`", re.DOTALL)


def commands(script: str) -> Iterator[list[str]]:
    """The words of each command, also of those inside `$(...)`, `sh -c` and `eval`."""
    words: list[str] = []
    outer: list[list[str]] = []
    previous: re.Match[str] | None = None
    for token in TOKEN.finditer(HERE_DOCUMENT.sub(without_data, script.replace("\\\n", "")) + "\n"):
        if word := token["word"]:
            yield from substituted(word)
            if words and previous and previous[0] == ")" and previous.end() == token.start():
                words[-1] += unquoted(word)  # As in $(pwd)/sub.
            elif not (previous and previous["redirect"]):
                words.append(unquoted(word))
        elif token["mark"] == "(":
            outer.append(words)
            words = []
        elif token["mark"]:
            yield from unwrapped(words)
            words = outer.pop() if token["mark"] == ")" and outer else []
        previous = token


def without_data(document: re.Match[str]) -> str:
    """A here-document is only text, unless a shell reads it."""
    line = f"{document[1]} {document[3]}"
    return f"{line}\n{document[4]}" if SHELLS & {PurePath(word).name for word in line.split()} else line


def unquoted(word: str) -> str:
    return word if "`" in word else "".join(shlex.split(word))


def substituted(word: str) -> Iterator[list[str]]:
    for part in re.findall(QUOTED, word, re.DOTALL):
        for in_brackets, in_backticks in SUBSTITUTION.findall("" if part.startswith("'") else part):
            yield from commands(in_brackets or in_backticks)


def unwrapped(words: list[str]) -> Iterator[list[str]]:
    while words and (words[0] in PREFIXES or re.match(r"\w+=", words[0])):
        words = words[1:]
    if not words:
        return
    program, arguments = PurePath(words[0]).name, words[1:]
    if program in WRAPPERS:  # Each has options of its own, so any later word may begin the command.
        for start, word in enumerate(arguments):
            if PurePath(word).name not in WRAPPERS:
                yield from unwrapped(arguments[start:])
    elif program in SHELLS:
        for argument in arguments:
            yield from commands(argument)
    elif program == "eval":
        yield from commands(" ".join(arguments))
    else:
        yield [program, *arguments]
