"""Small native files, built with the machine's C compiler."""

import subprocess


def build(output, source="int answer(void) { return 42; }", flags=("-shared", "-fPIC")):
    """Compile ``source`` to ``output``, by default as a shared library."""
    output.parent.mkdir(parents=True, exist_ok=True)
    command = ["cc", *flags, "-x", "c", "-", "-o", str(output)]
    subprocess.run(command, input=source, text=True, check=True)
    return output
