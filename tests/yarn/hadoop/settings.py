"""Hadoop's configuration files, and groups of settings for them."""

from xml.etree import ElementTree

from rig.loopback import HOST, free_ports

RM = "yarn.resourcemanager"
SCHEDULERS = "org.apache.hadoop.yarn.server.resourcemanager.scheduler"
CAPACITY = "yarn.scheduler.capacity"
CALCULATORS = "org.apache.hadoop.yarn.util.resource"
LABEL = "test"

# Percentages of each partition.
GUARANTEES = {"a": 30, "b": 50, "c": 20}
MAXIMA = {"a": 80, "b": 100, "c": 100}

FAIR = {f"{RM}.scheduler.class": f"{SCHEDULERS}.fair.FairScheduler"}
FIFO = {f"{RM}.scheduler.class": f"{SCHEDULERS}.fifo.FifoScheduler"}

# YARN's default. Elsewhere these tests use the dominant resource's calculator.
MEMORY_ONLY = {f"{CAPACITY}.resource-calculator": f"{CALCULATORS}.DefaultResourceCalculator"}

# An application may be viewed only by its owner, and by the administrator.
ADMINISTRATOR = "yarn"
ACLS = {
    "yarn.acl.enable": "true",
    "yarn.admin.acl": ADMINISTRATOR,
    f"{CAPACITY}.root.acl_administer_queue": ADMINISTRATOR,
}
# The others are then not even listed. Hadoop 2.7 ignores it.
LIST_FILTER = {"yarn.webapp.filter-entity-list-by-user": "true"}

# Takes back all that is owed within a second or so.
PREEMPTION = {
    f"{RM}.scheduler.monitor.enable": "true",
    f"{RM}.monitor.capacity.preemption.monitoring_interval": 200,
    f"{RM}.monitor.capacity.preemption.max_wait_before_kill": 400,
    f"{RM}.monitor.capacity.preemption.total_preemption_per_round": 1,
    f"{RM}.monitor.capacity.preemption.natural_termination_factor": 1,
}


def listeners(suffix=""):
    """Left alone, each would listen on every address."""
    names = ["", ".scheduler", ".resource-tracker", ".admin", ".webapp"]
    addresses = zip(names, free_ports(len(names)), strict=True)
    return {
        f"{RM}.hostname{suffix}": HOST,
        **{f"{RM}{name}.address{suffix}": f"{HOST}:{port}" for name, port in addresses},
    }


def recovery(directory):
    """Applications outlive a ResourceManager. Their containers do not."""
    return {
        f"{RM}.recovery.enabled": "true",
        f"{RM}.work-preserving-recovery.enabled": "false",
        f"{RM}.store.class": (
            "org.apache.hadoop.yarn.server.resourcemanager.recovery.FileSystemRMStateStore"
        ),
        f"{RM}.fs.state-store.uri": directory.as_uri(),
    }


def high_availability(ids):
    """Failover is manual, which needs no ZooKeeper."""
    settings = {
        f"{RM}.ha.enabled": "true",
        f"{RM}.ha.automatic-failover.enabled": "false",
        f"{RM}.ha.rm-ids": ",".join(ids),
    }
    for each in ids:
        settings |= listeners(f".{each}")
    return settings


def web_authentication(kind, **options):
    """Hadoop's own filter, in front of every page."""
    options = {"type": kind, "simple.anonymous.allowed": "false", **options}
    return {
        "hadoop.http.filter.initializers": (
            "org.apache.hadoop.security.AuthenticationFilterInitializer"
        ),
        **{f"hadoop.http.authentication.{name}": value for name, value in options.items()},
    }


def write_files(folder, settings):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cookie-secret").write_text("only for tests")
    settings = _defaults(folder) | settings
    core = {name: value for name, value in settings.items() if not name.startswith("yarn.")}
    capacity = {name: value for name, value in settings.items() if name.startswith(CAPACITY)}
    others = settings.keys() - core - capacity.keys()
    _write_xml(folder / "core-site.xml", core)
    _write_xml(folder / "yarn-site.xml", {name: settings[name] for name in others})
    _write_xml(folder / "capacity-scheduler.xml", _capacity_scheduler() | capacity)
    (folder / "fair-scheduler.xml").write_text(_fair_scheduler())
    # /jmx would otherwise repeat its figures for ten seconds.
    (folder / "hadoop-metrics2.properties").write_text("*.period=1\n")
    (folder / "log4j.properties").write_text(
        "log4j.rootLogger=WARN,console\n"
        "log4j.appender.console=org.apache.log4j.ConsoleAppender\n"
        "log4j.appender.console.layout=org.apache.log4j.SimpleLayout\n"
    )


def _defaults(folder):
    return {
        "hadoop.tmp.dir": folder,
        "hadoop.http.authentication.signature.secret.file": folder / "cookie-secret",
        # The default runs `id` for each user.
        "hadoop.user.group.static.mapping.overrides": "alice=;bob=;carol=;dr.who=;yarn=",
        "yarn.node-labels.enabled": "true",
        "yarn.node-labels.fs-store.root-dir": (folder / "labels").as_uri(),
        "yarn.node-attribute.fs-store.root-dir": (folder / "attributes").as_uri(),
        "yarn.scheduler.maximum-allocation-mb": 90 * 1024,
        "yarn.scheduler.maximum-allocation-vcores": 90,
        f"{RM}.scheduler.class": f"{SCHEDULERS}.capacity.CapacityScheduler",
        f"{RM}.am.max-attempts": 10,
        # The stubs never start their containers.
        f"{RM}.rm.container-allocation.expiry-interval-ms": 24 * 3600 * 1000,
        **{
            f"{RM}.{server}.thread-count": 1
            for server in ["client", "scheduler.client", "resource-tracker.client"]
        },
    }


def _capacity_scheduler():
    settings = {
        "resource-calculator": f"{CALCULATORS}.DominantResourceCalculator",
        "maximum-am-resource-percent": 1,
        "user-metrics.enable": "true",
        "root.queues": ",".join(GUARANTEES),
        f"root.accessible-node-labels.{LABEL}.capacity": 100,
    }
    for queue, guarantee in GUARANTEES.items():
        settings[f"root.{queue}.user-limit-factor"] = 10  # Lets a single user borrow.
        settings[f"root.{queue}.accessible-node-labels"] = LABEL
        for scope in [f"root.{queue}", f"root.{queue}.accessible-node-labels.{LABEL}"]:
            settings[f"{scope}.capacity"] = guarantee
            settings[f"{scope}.maximum-capacity"] = MAXIMA[queue]
    return {f"{CAPACITY}.{name}": value for name, value in settings.items()}


def _fair_scheduler():
    queues = "".join(
        f'<queue name="{queue}"><weight>{weight}</weight><maxAMShare>-1.0</maxAMShare></queue>'
        for queue, weight in GUARANTEES.items()
    )
    return f"<allocations>{queues}</allocations>"


def _write_xml(file, settings):
    root = ElementTree.Element("configuration")
    for name, value in settings.items():
        entry = ElementTree.SubElement(root, "property")
        ElementTree.SubElement(entry, "name").text = name
        ElementTree.SubElement(entry, "value").text = str(value)
    ElementTree.ElementTree(root).write(file)
