"""Running scenarios side by side, since they mostly wait."""

import threading
from concurrent.futures import Future


def begin(scenario, *arguments):
    """Returns a Future. An executor's threads would hold up the exit after Ctrl-C."""
    outcome = Future()

    def play():
        try:
            outcome.set_result(scenario(*arguments))
        except Exception as failure:
            outcome.set_exception(failure)

    threading.Thread(target=play, daemon=True).start()
    return outcome


def selected(request):
    """The parameters of the tests that will use this fixture, so that `-k` runs only those."""
    return [
        test.callspec.params
        for test in request.session.items
        if test.module is request.module and request.fixturename in test.fixturenames
    ]
