"""States to put an idle cluster in. Each function returns once the cluster is at rest."""

from hadoop.resource_manager import GB, TENTH, Size
from hadoop.settings import LABEL
from rig.waiting import wait_for

LIGHT_ON_MEMORY = Size(3 * GB, 1)


def yarn_6152(manager):
    """Root holds <30 GB, 10 vCores> of the default partition: a third, and all of the vCores.

    Queue a waits for two more containers, and b also holds <2 GB, 36> of the labelled partition.
    """
    manager.submit("b", 5, LIGHT_ON_MEMORY, user="bob")
    manager.submit("c", 2, LIGHT_ON_MEMORY, user="carol")
    manager.submit("a", 5, LIGHT_ON_MEMORY, granted=3)
    manager.submit("b", 2, Size(1 * GB, 18), LABEL, user="bob")


def borrowing(manager):
    """Queue a, which is guaranteed three tenths, asks for ten and stops at its maximum of eight."""
    return manager.submit("a", 10, granted=8)


def preempt_containers(manager):
    """Queue b takes three containers back from a. Returns their applications, a's first."""
    borrower = manager.submit("a", 8)  # If it waited for more, it could win one back.
    claimant = manager.submit("b", 5, user="bob")
    manager.wait_until_holding(borrower, 5)
    return borrower, claimant


def preempt_master(manager):
    """Queue c loses a master of <72 GB, 8 vCores>, and the cluster is idle again."""
    borrower = manager.submit("c", 1, Size(72 * GB, 8), user="carol")
    claimant = manager.submit("b", 5, user="bob")
    manager.wait_until_ended(borrower, "KILLED")
    manager.finish(claimant)


def preempted(manager):
    preempt_master(manager)
    preempt_containers(manager)


def two_applications(manager):
    """Holds <18 GB, 6 vCores> under any scheduler. Fifo has one queue, and ignores the names."""
    manager.submit("a", 4, LIGHT_ON_MEMORY)
    manager.submit("b", 2, LIGHT_ON_MEMORY, user="bob")


def a_past(manager, queue, count, size=TENTH, partition=""):
    """Returns an application that held these for two seconds, after the oldest finish listed."""
    manager.finish(manager.submit(queue, 1, size))
    application = manager.submit(queue, count, size, partition)
    since = manager.application(application)["elapsedTime"]
    wait_for(lambda: manager.application(application)["elapsedTime"] > since + 2000)
    manager.finish(application)
    return application
