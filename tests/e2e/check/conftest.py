import pytest

from check.report import Report


@pytest.fixture
def program(new_adapter):
    """An installation that serves nothing, and has no config or kubeconfig to find."""
    return new_adapter({})


@pytest.fixture
def check_cluster(program, cluster, namespace):
    """Checks the installation and the test's namespace, as the administrator."""

    def check(*flags):
        where = ["--kubeconfig", cluster.admin_kubeconfig, "-n", namespace.name]
        return Report(program, *where, *flags)

    return check
