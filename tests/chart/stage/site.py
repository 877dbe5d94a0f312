"""One test's user, at a shell in a checkout, with a cluster to install into."""

import base64
import json
import re
import shlex
import socket
import ssl

import yaml

from rig import REPOSITORY
from rig.adapter import SERVICE_DNS_NAME
from rig.loopback import HOST
from rig.metrics import GROUP, NODE_DUTY_CYCLE, VERSION, metric_path
from rig.processes import run
from rig.waiting import equals, wait_for
from stage import IMAGE, NAME
from stage.render import is_helm_3, output

API_SERVICE = f"/apis/apiregistration.k8s.io/v1/apiservices/{VERSION}.{GROUP}"
CUSTOM_GROUP = "custom.metrics.k8s.io"
CUSTOM_API_SERVICES = {
    version: f"/apis/apiregistration.k8s.io/v1/apiservices/{version}.{CUSTOM_GROUP}"
    for version in ["v1beta1", "v1beta2"]
}
DEPLOYMENT = f"/apis/apps/v1/namespaces/{NAME}/deployments/{NAME}"
SECRETS = f"/api/v1/namespaces/{NAME}/secrets"
NODE_PERCENT = 71  # What the one node's GPU reads.


class Site:
    def __init__(self, cluster, node, service, config, directory):
        self.cluster, self.api, self.node, self.service = cluster, cluster.api, node, service
        self.directory = directory
        # What every install here needs, beyond what the docs give.
        self.values = {"config": config, "service": {"port": service.port}}
        for folder in ["charts", "examples", "manifests"]:
            (directory / folder).symlink_to(REPOSITORY / folder)

    def shell(self, script, environment=None):
        """Stops at the first command that fails, and returns the `CompletedProcess`."""
        variables = {"KUBECONFIG": self.cluster.admin_kubeconfig, "HOME": self.directory}
        variables |= {"IMAGE": IMAGE, **(environment or {})}
        if is_helm_3():  # The manual tells its users to leave this out.
            script = script.replace(" --server-side=false", "")
        script = f"cd {shlex.quote(str(self.directory))}\n{script}"
        return run(["bash", "-e", "-o", "pipefail", "-c", script], variables, timeout=180)

    def run(self, script):
        return output(self.shell(script))

    def with_values(self, command, **values):
        (self.directory / "values.json").write_text(json.dumps(self.values | values))
        return f"{command.rstrip()} --values values.json"

    def install(self, *flags, **values):
        """Installs or upgrades, and returns what helm printed."""
        command = f"helm upgrade --install {NAME} charts/usage-adapter --namespace {NAME}"
        command += f" --set image.repository=$IMAGE {shlex.join(flags)}"
        return self.run(self.with_values(command, **values))

    def overlay(self, kustomization):
        """Writes the folder my-adapter, with the same two settings as `values`."""
        folder = self.directory / "my-adapter"
        folder.mkdir(exist_ok=True)
        settings = yaml.safe_load(kustomization.replace("REGISTRY/usage-adapter", IMAGE))
        base = yaml.safe_load_all((REPOSITORY / "manifests/deployment.yaml").read_text())
        (deployment,) = [each for each in base if each["kind"] == "Deployment"]
        arguments = deployment["spec"]["template"]["spec"]["containers"][0]["args"]
        moved = [re.sub(":443$", f":{self.service.port}", each) for each in arguments]
        settings["patches"] = [
            _patch("Service", "/spec/ports/0/port", self.service.port),
            _patch("Deployment", "/spec/template/spec/containers/0/args", moved),
        ]
        (folder / "kustomization.yaml").write_text(yaml.safe_dump(settings))
        (folder / "config.yaml").write_text(yaml.safe_dump(self.values["config"]))

    def exec(self, line):
        """Runs a `kubectl exec` line in a Ready pod. Redirections are the shell's, as they are."""
        pattern = rf"kubectl exec --namespace {NAME} deploy/{NAME}( --stdin)? -- usage-adapter "
        prefix = re.match(pattern, line)
        assert prefix, line
        arguments, redirection = re.fullmatch(
            r"([^<>]*)(.*)", line[prefix.end() :].strip()
        ).groups()
        assert prefix[1] or "<" not in redirection, "kubectl would pass no input"
        container = self.node.ready()[0]
        command = shlex.join(container.command(shlex.split(arguments)))
        return self.shell(f"{command} {redirection}", container.environment)

    def helm_test(self):
        """Returns helm's exit code and the test pod's log, which no kubelet is here to serve."""
        result = self.shell(f"helm test {NAME} --namespace {NAME}")
        pods = [each for each in self.node.started if each.name == f"{NAME}-test"]
        assert pods, result.stderr
        return result.returncode, pods[-1].process.log

    def wait_for_rollout(self):
        """Returns the containers, once all are of the present revision and Ready."""

        def finished():
            if self.node.crashed:
                raise RuntimeError(f"crashed: {self.node.crashed}")
            deployment = self.api.get(DEPLOYMENT).json
            status, ready = deployment["status"], self.node.ready()
            assert status.get("observedGeneration") == deployment["metadata"]["generation"]
            counts = {status.get(key) for key in ["replicas", "updatedReplicas", "readyReplicas"]}
            assert counts | {len(ready)} == {deployment["spec"]["replicas"]}, status
            return ready

        return wait_for(finished, timeout=90)

    def read(self):
        return self.api.get(metric_path(NODE_DUTY_CYCLE))

    def wait_until_serving(self):
        containers = self.wait_for_rollout()
        wait_for(lambda: self.read().values, equals([str(NODE_PERCENT)]), timeout=90)
        return containers

    def wait_until_serving_custom(self):
        """Waits for an answer in each version of the custom group."""
        containers = self.wait_for_rollout()
        paths = [
            f"/apis/{CUSTOM_GROUP}/{version}/nodes/gpu-node/{NODE_DUTY_CYCLE}"
            for version in CUSTOM_API_SERVICES
        ]
        expected = [[str(NODE_PERCENT)]] * len(paths)
        wait_for(lambda: [self.api.get(each).values for each in paths], equals(expected), 90)
        return containers

    def wait_until_gone(self, path):
        wait_for(lambda: self.api.get(path).status, equals(404), timeout=90)

    def verified_certificate(self, container):
        """What it presents on a new connection, checked as the API server would check it now."""
        bundle = base64.b64decode(self.api.get(API_SERVICE).json["spec"]["caBundle"])
        tls = ssl.create_default_context(cadata=bundle.decode())
        with (
            socket.create_connection((HOST, container.port("https"))) as connection,
            tls.wrap_socket(connection, server_hostname=SERVICE_DNS_NAME) as secured,
        ):
            return secured.getpeercert(binary_form=True)

    def put_secret(self, name, files):
        """`files` maps each key to its bytes."""
        data = {key: base64.b64encode(content).decode() for key, content in files.items()}
        metadata = {"name": name, "namespace": NAME}
        self.api.apply({"apiVersion": "v1", "kind": "Secret", "metadata": metadata, "data": data})


def _patch(kind, path, value):
    operation = {"op": "replace", "path": path, "value": value}
    return {"target": {"kind": kind}, "patch": json.dumps([operation])}
