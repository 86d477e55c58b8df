"""The `psn` command. Results go to stdout; progress, warnings and errors to stderr."""

import io
import logging
import os
import sys
from collections.abc import Sequence

from cyclopts import CycloptsError

from psn.cli.commands import app
from psn.errors import InputError


def main(arguments: Sequence[str] | None = None) -> int:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # an ID need not fit the terminal's encoding
    handler = logging.StreamHandler()
    handler.setFormatter(logging.Formatter("warning: %(message)s"))
    logging.getLogger("psn").addHandler(handler)
    try:
        app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
        sys.stdout.flush()
    except (InputError, CycloptsError) as error:
        print(f"error: {error}", file=sys.stderr)
        return 2
    except MemoryError as error:
        remedy = "Use fewer --jobs, a `reduction` of the widest layer, or a machine with more."
        print(f"error: the memory ran out{f' ({error})' if str(error) else ''}. {remedy}", file=sys.stderr)
        return 2
    except BrokenPipeError:  # as in `psn neighbors ... | head`
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    finally:
        logging.getLogger("psn").removeHandler(handler)
    return 0
