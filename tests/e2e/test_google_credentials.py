"""TLS and tokens. Cloud Monitoring's stand-in takes only tokens that the others have issued."""

import json
import time

import pytest

from rig.certificates import Authority, private_pem
from rig.google_identity import MetadataServer, TokenServer, new_rsa_key
from rig.metrics import DUTY_CYCLE
from rig.monitoring import Monitoring
from rig.project import container_series
from rig.scenarios import begin
from rig.waiting import at_least, contains, equals, wait_for


@pytest.fixture
def tokens():
    return set()


@pytest.fixture
def authority(tmp_path):
    return Authority(tmp_path / "google", "google-ca")


@pytest.fixture
def monitoring(authority, tokens):
    with Monitoring(authority.issue_server("monitoring.test"), tokens) as running:
        running.project.hold(container_series("pod"), 34)
        yield running


@pytest.fixture
def metadata(tokens):
    with MetadataServer(tokens) as running:
        yield running


@pytest.fixture
def oauth(tokens):
    with TokenServer(tokens) as running:
        yield running


@pytest.fixture
def on_gke(new_adapter, monitoring, authority, metadata):
    """Makes an adapter that can reach the metadata server."""

    def create(environment=None, **settings):
        config = monitoring.config(**{"tls": {"caFile": str(authority.certificate)}, **settings})
        environment = {"GCE_METADATA_HOST": metadata.address, **(environment or {})}
        return new_adapter(config, environment=environment)

    return create


@pytest.fixture
def with_credentials(on_gke, tmp_path):
    """Makes an adapter whose GOOGLE_APPLICATION_CREDENTIALS has the given contents."""

    def create(credentials):
        file = write_json(tmp_path / "credentials.json", credentials)
        return on_gke({"GOOGLE_APPLICATION_CREDENTIALS": file})

    return create


def write_json(file, value):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(json.dumps(value))
    return file


def duty_cycle(adapter):
    result = adapter.get(DUTY_CYCLE, "-o", "json")
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)["items"][0]["value"]


def failure(adapter):
    result = adapter.get(DUTY_CYCLE)
    assert result.returncode in (1, 2)
    assert result.stdout == ""
    return result.stderr


def test_workload_identity_needs_no_settings(on_gke, metadata):
    assert duty_cycle(on_gke(project=None, location=None, cluster=None)) == "34"
    assert metadata.issued == 1


def test_metadata_server_that_listens_only_after_two_seconds_is_waited_for(on_gke, tokens):
    class Late(MetadataServer):
        def server_activate(self):
            """Until it listens, its port refuses connections."""

    late = Late(tokens)
    adapter = on_gke({"GCE_METADATA_HOST": late.address}, project=None, location=None, cluster=None)
    answer = begin(duty_cycle, adapter)
    time.sleep(2)
    late.socket.listen()

    with late:
        assert answer.result() == "34"


def test_token_is_reused_and_never_logged(on_gke, metadata, monitoring, tokens):
    adapter = on_gke().start()

    wait_for(lambda: len(monitoring.calls), at_least(12))

    assert metadata.issued == 1
    assert tokens.pop() not in adapter.process.log


def test_token_is_renewed_before_it_expires(on_gke, metadata, monitoring):
    metadata.lifetime = 2
    on_gke().start()

    wait_for(
        lambda: len({call.metadata["authorization"] for call in monitoring.calls}), at_least(2)
    )


def test_refusal_by_workload_identity_is_named_and_recovered_from(on_gke, metadata):
    """https://github.com/GoogleCloudPlatform/k8s-stackdriver/issues/315"""
    metadata.forbids_tokens = True
    adapter = on_gke().start()

    message = wait_for(lambda: adapter.read().refusal(503), contains("403"))
    assert "Workload Identity" in message

    metadata.forbids_tokens = False
    wait_for(lambda: adapter.read().values, equals(["34"]))


def test_service_account_file_comes_before_the_metadata_server(with_credentials, oauth, metadata):
    assert duty_cycle(with_credentials(oauth.service_account)) == "34"
    assert (oauth.issued, metadata.issued) == (1, 0)


def test_revoked_service_account_key_is_reported(with_credentials, oauth, metadata):
    revoked = oauth.service_account | {"private_key": private_pem(new_rsa_key())}

    message = failure(with_credentials(revoked))

    assert "invalid_grant" in message or "Bad credentials" in message
    assert "PRIVATE KEY" not in message
    assert metadata.issued == 0


def test_gcloud_login_is_found_and_names_its_quota_project(on_gke, oauth, monitoring):
    adapter = on_gke()
    well_known = adapter.home / ".config/gcloud/application_default_credentials.json"
    write_json(well_known, oauth.authorized_user)

    assert duty_cycle(adapter) == "34"
    assert {call.metadata["x-goog-user-project"] for call in monitoring.calls} == {"billed-project"}


def test_credentials_file_may_be_named_in_the_config(on_gke, oauth, tmp_path):
    file = write_json(tmp_path / "key.json", oauth.service_account)

    assert duty_cycle(on_gke(auth={"credentialsFile": str(file)})) == "34"
    assert oauth.issued == 1


def test_other_kinds_of_credentials_are_refused_by_name(with_credentials, oauth):
    adapter = with_credentials({"type": "external_account", "token_uri": oauth.url})

    assert "external_account" in failure(adapter)


def test_bearer_token_file_is_read_again_when_it_changes(on_gke, tokens, tmp_path):
    file = tmp_path / "token"
    file.write_text("expired\n")
    adapter = on_gke(auth={"bearerTokenFile": str(file)}).start()
    wait_for(lambda: adapter.read().refusal(503), contains("Invalid credentials"))

    tokens.add("current")
    file.write_text("current\n")

    wait_for(lambda: adapter.read().values, equals(["34"]))


def test_server_of_another_authority_gets_no_token(on_gke, monitoring, tmp_path):
    another = Authority(tmp_path / "another", "another-ca")

    assert "gke" in failure(on_gke(tls={"caFile": str(another.certificate)}, timeout="5s"))
    assert monitoring.calls == []


def test_plaintext_sends_no_credentials(new_adapter, metadata):
    with Monitoring() as plain:
        plain.project.hold(container_series("pod"), 34)
        adapter = new_adapter(plain.config(), environment={"GCE_METADATA_HOST": metadata.address})

        assert duty_cycle(adapter) == "34"
        assert not any("authorization" in call.metadata for call in plain.calls)
        assert metadata.issued == 0
