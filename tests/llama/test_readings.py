"""What the adapter reads from one real server, which `urls` names."""

import pytest

from rig import asking
from rig.model_server import KV_CACHE, REQUESTS, WAITING, inference_source
from rig.waiting import equals, wait_for

API_KEY = "key-of-this-test"


@pytest.fixture
def adapter_for(new_adapter):
    return lambda server, **settings: new_adapter(
        {"sources": [inference_source(server, **settings)]}
    )


def wait_for_requests(adapter, in_flight, waiting):
    def read():
        return asking.value(adapter, REQUESTS), asking.value(adapter, WAITING)

    wait_for(read, equals((str(in_flight), str(waiting))))


def test_five_requests_on_two_slots_are_five_in_flight_and_three_waiting(new_server, adapter_for):
    with new_server() as server:
        adapter = adapter_for(server)
        wait_for_requests(adapter, in_flight=0, waiting=0)
        server.open_requests(5)
        wait_for_requests(adapter, in_flight=5, waiting=3)
        server.close_requests()
        wait_for_requests(adapter, in_flight=0, waiting=0)


def test_kv_cache_is_an_error_since_the_server_has_no_such_figure(new_server, adapter_for):
    with new_server() as server:
        assert "does not publish" in asking.refusal(adapter_for(server), KV_CACHE)


def test_error_names_the_flag_that_turns_metrics_on(new_server, adapter_for):
    with new_server(metrics=False) as server:
        message = asking.refusal(adapter_for(server), REQUESTS)
    assert "--metrics" in message
    assert "Start it with" not in message  # The server's own reply, which names the flag too.


def test_api_key_is_sent_as_a_bearer_token(new_server, adapter_for, tmp_path):
    token_file = tmp_path / "token"
    token_file.write_text(f"{API_KEY}\n")
    with new_server(api_key=API_KEY) as server:
        server.open_requests(3)
        adapter = adapter_for(server, auth={"bearerTokenFile": str(token_file)})
        wait_for_requests(adapter, in_flight=3, waiting=1)


def test_error_names_the_key_that_sends_a_token(new_server, adapter_for):
    with new_server(api_key=API_KEY) as server:
        assert "bearerTokenFile" in asking.refusal(adapter_for(server), REQUESTS)
