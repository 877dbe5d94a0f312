import java.security.PrivilegedExceptionAction;
import java.util.Collections;
import org.apache.hadoop.security.UserGroupInformation;
import org.apache.hadoop.yarn.api.protocolrecords.AllocateRequest;
import org.apache.hadoop.yarn.api.protocolrecords.FinishApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.GetNewApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.KillApplicationRequest;
import org.apache.hadoop.yarn.api.protocolrecords.RegisterApplicationMasterRequest;
import org.apache.hadoop.yarn.api.protocolrecords.SubmitApplicationRequest;
import org.apache.hadoop.yarn.api.records.ApplicationSubmissionContext;
import org.apache.hadoop.yarn.api.records.ContainerLaunchContext;
import org.apache.hadoop.yarn.api.records.FinalApplicationStatus;
import org.apache.hadoop.yarn.api.records.Priority;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.api.records.ResourceRequest;
import org.apache.hadoop.yarn.security.AMRMTokenIdentifier;
import org.apache.hadoop.yarn.server.resourcemanager.ApplicationMasterService;
import org.apache.hadoop.yarn.server.resourcemanager.ClientRMService;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttempt;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEvent;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptEventType;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.attempt.RMAppAttemptState;
import org.apache.hadoop.yarn.util.Records;

/**
 * An application master that asks once for containers of its own size, and holds what it gets. It
 * does not ask again for those that are preempted, and its application is killed if it is preempted
 * itself, so the cluster comes to rest.
 */
final class StubMaster {
  final RMAppAttempt attempt;
  private final ApplicationMasterService service;
  private final ClientRMService clients;
  private final UserGroupInformation identity;
  private boolean registered;
  private boolean killed;
  private int lastResponse;

  StubMaster(ResourceManager manager, RMAppAttempt attempt) {
    this.attempt = attempt;
    service = manager.getApplicationMasterService();
    clients = manager.getClientRMService();
    identity = UserGroupInformation.createRemoteUser(attempt.getAppAttemptId().toString());
    identity.addTokenIdentifier(new AMRMTokenIdentifier(attempt.getAppAttemptId(), 0));
    send(manager, attempt, RMAppAttemptEventType.LAUNCHED);
  }

  /** Returns the application's id. */
  static String submit(
      ResourceManager manager, String user, String queue, int count, Resource size, String label)
      throws Exception {
    ClientRMService clients = manager.getClientRMService();
    // As the master's command, the count reaches later attempts, even after a restart.
    ContainerLaunchContext launch = Records.newRecord(ContainerLaunchContext.class);
    launch.setCommands(Collections.singletonList(Integer.toString(count)));
    ApplicationSubmissionContext context = Records.newRecord(ApplicationSubmissionContext.class);
    context.setApplicationId(
        clients.getNewApplication(GetNewApplicationRequest.newInstance()).getApplicationId());
    context.setApplicationName("hold-" + count);
    context.setQueue(queue);
    context.setMaxAppAttempts(10); // A master lost in a restart gets a successor.
    context.setResource(size);
    context.setAMContainerSpec(launch);
    if (!label.isEmpty()) context.setNodeLabelExpression(label);
    callAs(
        UserGroupInformation.createRemoteUser(user),
        () -> clients.submitApplication(SubmitApplicationRequest.newInstance(context)));
    waitUntilScheduled(manager.getRMContext().getRMApps().get(context.getApplicationId()));
    return context.getApplicationId().toString();
  }

  /**
   * Holds the heartbeats back. If one brings the master's container while the request for it is
   * still being filed, Hadoop mislays it, and the application never starts.
   */
  private static void waitUntilScheduled(RMApp application) throws InterruptedException {
    for (int tries = 0; tries < 2000; tries++) {
      RMAppAttempt attempt = application.getCurrentAppAttempt();
      RMAppAttemptState state =
          attempt == null ? RMAppAttemptState.NEW : attempt.getAppAttemptState();
      if (state != RMAppAttemptState.NEW && state != RMAppAttemptState.SUBMITTED) return;
      Thread.sleep(10);
    }
    throw new IllegalStateException("not scheduled: " + application.getDiagnostics());
  }

  /** What the ResourceManager does by itself after ten minutes without a heartbeat. */
  static void expire(ResourceManager manager, RMAppAttempt attempt) {
    send(manager, attempt, RMAppAttemptEventType.EXPIRE);
  }

  void heartbeat() throws Exception {
    if (attempt.getRMAppAttemptMetrics().getIsPreempted()) {
      killed = killed || kill();
      return;
    }
    AllocateRequest request = Records.newRecord(AllocateRequest.class);
    RMAppAttemptState state = attempt.getAppAttemptState();
    if (state == RMAppAttemptState.LAUNCHED && !registered) {
      callAs(
          identity,
          () ->
              service.registerApplicationMaster(
                  RegisterApplicationMasterRequest.newInstance("127.0.0.1", 0, "")));
      registered = true;
      request.setAskList(Collections.singletonList(otherContainers()));
    } else if (state != RMAppAttemptState.RUNNING) {
      return;
    }
    request.setResponseId(lastResponse);
    lastResponse = callAs(identity, () -> service.allocate(request)).getResponseId();
  }

  void unregister() throws Exception {
    FinishApplicationMasterRequest request =
        FinishApplicationMasterRequest.newInstance(FinalApplicationStatus.SUCCEEDED, "", "");
    callAs(identity, () -> service.finishApplicationMaster(request));
  }

  private boolean kill() throws Exception {
    KillApplicationRequest request =
        KillApplicationRequest.newInstance(attempt.getAppAttemptId().getApplicationId());
    return clients.forceKillApplication(request).getIsKillCompleted();
  }

  private ResourceRequest otherContainers() {
    ApplicationSubmissionContext context = attempt.getSubmissionContext();
    int count = Integer.parseInt(context.getAMContainerSpec().getCommands().get(0));
    return ResourceRequest.newInstance(
        Priority.newInstance(1),
        ResourceRequest.ANY,
        attempt.getMasterContainer().getResource(),
        count - 1,
        true,
        context.getNodeLabelExpression());
  }

  @SuppressWarnings("unchecked") // Hadoop 2.7's event handler is a raw type.
  private static void send(
      ResourceManager manager, RMAppAttempt attempt, RMAppAttemptEventType type) {
    RMAppAttemptEvent event = new RMAppAttemptEvent(attempt.getAppAttemptId(), type);
    manager.getRMContext().getDispatcher().getEventHandler().handle(event);
  }

  private static <T> T callAs(UserGroupInformation user, PrivilegedExceptionAction<T> call)
      throws Exception {
    return user.doAs(call);
  }
}
