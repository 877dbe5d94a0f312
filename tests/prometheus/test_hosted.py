"""What Mimir, OpenShift, Amazon and Azure ask of a client, checked in front of a Prometheus."""

import time
from urllib.parse import parse_qsl, urlsplit

import pytest

import amazon
from gate import Gate
from rig.asking import refusal, value
from rig.exporter import GPU_UTIL, gpu_labels, row
from rig.loopback import Server, dead_address
from scraped import source
from server import Prometheus

# Signing goes wrong at the characters that encoders disagree on.
QUERY = 'waiting{queue=~"a b|é.*"} * 2 + 1'
METRIC = {"name": "custom_it", "source": "prom", "query": QUERY, "unit": "count"}


@pytest.fixture(scope="module")
def prometheus(tmp_path_factory):
    now = int(time.time())
    samples = [row(GPU_UTIL, f"40 {now}", gpu_labels("GPU-a", "pod")).strip()]
    samples.append(f'waiting{{queue="a b"}} 3 {now}')
    with Prometheus(tmp_path_factory.mktemp("prometheus")).load(samples) as running:
        yield running


@pytest.fixture
def gate(prometheus, tmp_path):
    with Gate(prometheus, tmp_path) as running:
        yield running


@pytest.fixture
def behind_gate(new_adapter, gate):
    def create(environment=(), **settings):
        # Left unset, these two would name the real services.
        nowhere = f"http://{dead_address()}"
        sealed = {"AWS_ENDPOINT_URL_STS": nowhere, "AZURE_AUTHORITY_HOST": nowhere}
        config = {"sources": [source(gate, tls=gate.tls, **settings)], "metrics": [METRIC]}
        return new_adapter(config, environment=sealed | dict(environment))

    return create


@pytest.fixture
def expect_answers(gate):
    def of(adapter):
        assert (value(adapter), value(adapter, "custom_it")) == ("40", "7")
        assert gate.refused == []

    return of


@pytest.fixture
def file_of(tmp_path):
    def write(secret):
        (tmp_path / "secret").write_text(f"{secret}\n")
        return str(tmp_path / "secret")

    return write


def test_headers_and_params_are_on_every_query(gate, behind_gate, expect_answers):
    params = {"namespace": "ml", "odd": "a&b=c d"}

    def admits(request):
        sent = dict(parse_qsl(urlsplit(request.path).query))
        return request.headers["X-Scope-OrgID"] == "a|b" and params.items() <= sent.items()

    gate.admits = admits

    expect_answers(behind_gate(headers={"X-Scope-OrgID": "a|b"}, params=params))
    assert "401" in refusal(behind_gate(params=params))


class TestAmazon:
    LASTING = amazon.Keys("AKIDLASTING", "lasting/secret+key")
    TEMPORARY = amazon.Keys("ASIATEMPORARY", "temporary/secret+key", "session/token+1==")

    @pytest.fixture
    def signing(self, gate, behind_gate):
        def create(keys, **environment):
            gate.admits = lambda request: amazon.is_signed(request, keys, "eu-west-1")
            # These sort before, between and after the adapter's own `query` and `time`.
            params = {"dedup": "true", "stats": "all", "zone": "a b"}
            return behind_gate(environment, auth={"sigv4": {"region": "eu-west-1"}}, params=params)

        return create

    @pytest.mark.parametrize("keys", [LASTING, TEMPORARY], ids=["lasting", "temporary"])
    def test_keys_in_the_environment(self, signing, expect_answers, keys):
        environment = {"AWS_ACCESS_KEY_ID": keys.id, "AWS_SECRET_ACCESS_KEY": keys.secret}
        environment |= {"AWS_SESSION_TOKEN": keys.session_token} if keys.session_token else {}

        expect_answers(signing(keys, **environment))

        message = refusal(signing(keys._replace(secret="another"), **environment))
        assert ("401" in message, keys.secret in message) == (True, False)

    def test_web_identity(self, signing, expect_answers, file_of):
        with Server(amazon.sts("the.web+token", self.TEMPORARY)) as sts:
            adapter = signing(
                self.TEMPORARY,
                AWS_ENDPOINT_URL_STS=f"http://{sts.address}",
                AWS_ROLE_ARN=amazon.ROLE,
                AWS_WEB_IDENTITY_TOKEN_FILE=file_of("the.web+token"),
            )

            expect_answers(adapter)

    def test_pod_identity(self, signing, expect_answers, file_of):
        with Server(amazon.pod_identity_agent("the.pods.token", self.TEMPORARY)) as agent:
            adapter = signing(
                self.TEMPORARY,
                AWS_CONTAINER_CREDENTIALS_FULL_URI=f"http://{agent.address}/v1/credentials",
                AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE=file_of("the.pods.token"),
            )

            expect_answers(adapter)


class TestAzure:
    GRANT = {
        "grant_type": "client_credentials",
        "client_id": "the-client",
        "scope": "https://prometheus.monitor.azure.com/.default",
    }

    @pytest.fixture
    def entra(self, gate):
        """Issues a token for whatever it is sent, which it keeps in `forms`."""

        def respond(request):
            server.forms.append((request.path, dict(parse_qsl(request.body))))
            gate.tokens.add("issued")
            reply = {"token_type": "Bearer", "expires_in": 86399, "access_token": "issued"}
            request.reply(200, reply)

        server = Server(respond)
        server.forms = []
        with server:
            yield server

    def test_federated_token(self, entra, behind_gate, expect_answers, file_of):
        environment = {
            "AZURE_AUTHORITY_HOST": f"http://{entra.address}/",  # AKS ends it with a slash.
            "AZURE_TENANT_ID": "the-tenant",
            "AZURE_CLIENT_ID": "the-client",
            "AZURE_FEDERATED_TOKEN_FILE": file_of("the.pods.token"),
        }

        expect_answers(behind_gate(environment, auth={"azure": {}}))

        form = self.GRANT | {
            "client_assertion_type": "urn:ietf:params:oauth:client-assertion-type:jwt-bearer",
            "client_assertion": "the.pods.token",
        }
        assert entra.forms == [("/the-tenant/oauth2/v2.0/token", form)] * 2  # One for each `get`.

    def test_client_secret(self, entra, behind_gate, expect_answers, file_of):
        environment = {"AZURE_AUTHORITY_HOST": f"http://{entra.address}"}
        azure = {"tenantId": "the-tenant", "clientId": "the-client"}
        azure["clientSecretFile"] = file_of("s3c~ret&+=")

        expect_answers(behind_gate(environment, auth={"azure": azure}))

        form = self.GRANT | {"client_secret": "s3c~ret&+="}
        assert entra.forms == [("/the-tenant/oauth2/v2.0/token", form)] * 2
