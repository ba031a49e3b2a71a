"""What the tests' workers run. It is copied to a scratch folder, since workers cannot read the tests."""

import errno
import json


def evaluate(peer):
    """Run each line's source, and answer with its `result`, or with the name of what went wrong."""
    for line in peer.makefile():
        names = {"peer": peer, "result": "ok"}
        try:
            exec("import os, sys, socket, subprocess\n" + json.loads(line), names)
        except OSError as error:
            names["result"] = errno.errorcode[error.errno]
        except Exception as error:
            names["result"] = type(error).__name__
        peer.sendall(json.dumps(names["result"]).encode() + b"\n")
