import java.lang.reflect.Method;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Collections;
import java.util.List;
import java.util.Set;
import org.apache.hadoop.yarn.api.records.Container;
import org.apache.hadoop.yarn.api.records.ContainerState;
import org.apache.hadoop.yarn.api.records.ContainerStatus;
import org.apache.hadoop.yarn.api.records.NodeId;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.server.api.protocolrecords.NodeHeartbeatRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerRequest;
import org.apache.hadoop.yarn.server.api.protocolrecords.RegisterNodeManagerResponse;
import org.apache.hadoop.yarn.server.api.records.NodeHealthStatus;
import org.apache.hadoop.yarn.server.api.records.NodeStatus;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.nodelabels.RMNodeLabelsManager;
import org.apache.hadoop.yarn.util.Records;
import org.apache.hadoop.yarn.util.YarnVersionInfo;

/**
 * A NodeManager that runs nothing and listens nowhere. Requests are built with setters, because
 * their factories differ between Hadoop versions.
 */
final class StubNode {
  private final ResourceManager manager;
  private final NodeId id;
  private final RegisterNodeManagerResponse registration;
  private final List<ContainerStatus> exited = new ArrayList<>();
  private int lastResponse;

  StubNode(ResourceManager manager, int number, Resource size, String partition) throws Exception {
    this.manager = manager;
    id = NodeId.newInstance("127.0.0.1", number); // Container tokens need a host that resolves.
    if (!partition.isEmpty()) label(partition);
    RegisterNodeManagerRequest request = Records.newRecord(RegisterNodeManagerRequest.class);
    request.setNodeId(id);
    request.setHttpPort(number);
    request.setResource(size);
    request.setNMVersion(YarnVersionInfo.getVersion());
    registration = manager.getResourceTrackerService().registerNodeManager(request);
  }

  /** Its idle nodes also run what asks for no label. Hadoop 2.7 has no such labels. */
  static void addSharedLabel(ResourceManager manager, String name) throws Exception {
    Object label =
        Class.forName("org.apache.hadoop.yarn.api.records.NodeLabel")
            .getMethod("newInstance", String.class, boolean.class)
            .invoke(null, name, false);
    RMNodeLabelsManager store = manager.getRMContext().getNodeLabelManager();
    Method add = store.getClass().getMethod("addToCluserNodeLabels", Collection.class);
    add.invoke(store, Collections.singleton(label));
  }

  /** The scheduler places containers on a node only when it hears from it. */
  void heartbeat() throws Exception {
    NodeStatus status = Records.newRecord(NodeStatus.class);
    status.setNodeId(id);
    status.setResponseId(lastResponse);
    status.setNodeHealthStatus(NodeHealthStatus.newInstance(true, "", System.currentTimeMillis()));
    status.setContainersStatuses(new ArrayList<>(exited));
    addUtilization(status);
    NodeHeartbeatRequest request = Records.newRecord(NodeHeartbeatRequest.class);
    request.setNodeStatus(status);
    request.setLastKnownContainerTokenMasterKey(registration.getContainerTokenMasterKey());
    request.setLastKnownNMTokenMasterKey(registration.getNMTokenMasterKey());
    lastResponse = manager.getResourceTrackerService().nodeHeartbeat(request).getResponseId();
    exited.clear();
  }

  /** Does nothing if the container is on another node. */
  void reportExit(Container container) {
    if (container.getNodeId().equals(id)) {
      exited.add(ContainerStatus.newInstance(container.getId(), ContainerState.COMPLETE, "", 0));
    }
  }

  /** Hadoop 3 cannot list a node that reports none. Hadoop 2.7 has no such setters. */
  private static void addUtilization(NodeStatus status) throws Exception {
    for (Method method : NodeStatus.class.getMethods()) {
      if (method.getName().matches("set(Node|Containers)Utilization")) {
        method.invoke(status, Records.newRecord(method.getParameterTypes()[0]));
      }
    }
  }

  private void label(String name) throws Exception {
    RMNodeLabelsManager store = manager.getRMContext().getNodeLabelManager();
    Set<String> labels = Collections.singleton(name);
    // Hadoop 2.8 renamed the method that takes bare names. The spelling is Hadoop's.
    String suffix = YarnVersionInfo.getVersion().startsWith("2.7.") ? "" : "WithDefaultExclusivity";
    Method add = store.getClass().getMethod("addToCluserNodeLabels" + suffix, Set.class);
    if (!store.containsNodeLabel(name)) add.invoke(store, labels);
    store.replaceLabelsOnNode(Collections.singletonMap(id, labels));
  }
}
