"""The command line, called with no new process."""

import json
import os
import tempfile

from sasswrap.cli import main


def block(name, **options):
    """A block in apply mode. JSON spells these values as TOML does."""
    pairs = {"name": name, "mode": "apply"} | options
    return "[[pass]]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in pairs.items())


def output(*args, status=0):
    with tempfile.TemporaryFile("w+") as text:
        stdout = os.dup(1)
        os.dup2(text.fileno(), 1)
        try:
            assert main.run(list(map(str, args))) == status
        finally:
            os.dup2(stdout, 1)
            os.close(stdout)
        text.seek(0)
        return text.read()


def apply(folder, data, config):
    """The result of `sasswrap apply`, and the last outcome and message for each function."""
    (folder / "in").write_bytes(data)
    (folder / "sasswrap.toml").write_text(config)
    document = json.loads(output("apply", folder / "in", "-o", folder / "out", "--json"))
    found = {item["function"]: (item["outcome"], item["message"]) for item in document["findings"]}
    return (folder / ("out" if document["output"] else "in")).read_bytes(), found
