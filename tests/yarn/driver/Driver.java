import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.util.List;
import java.util.Scanner;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.apache.hadoop.ha.HAServiceProtocol.RequestSource;
import org.apache.hadoop.ha.HAServiceProtocol.StateChangeRequestInfo;
import org.apache.hadoop.yarn.api.protocolrecords.MoveApplicationAcrossQueuesRequest;
import org.apache.hadoop.yarn.api.records.Resource;
import org.apache.hadoop.yarn.conf.YarnConfiguration;
import org.apache.hadoop.yarn.server.resourcemanager.ResourceManager;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEvent;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.AMLauncherEventType;
import org.apache.hadoop.yarn.server.resourcemanager.amlauncher.ApplicationMasterLauncher;
import org.apache.hadoop.yarn.server.resourcemanager.rmapp.RMApp;
import org.apache.hadoop.yarn.util.ConverterUtils;

/**
 * A real ResourceManager whose nodes and application masters are stubs. It reads the usual
 * configuration files from the class path, and one command a line from stdin:
 *
 * <pre>
 * node MB VCORES [PARTITION]
 * share PARTITION                                       (adds a non-exclusive label; not on 2.7)
 * submit USER QUEUE CONTAINERS MB VCORES [PARTITION]    (the master is one of the containers)
 * finish APPLICATION
 * move APPLICATION QUEUE
 * retry APPLICATION                                     (gives a recovered one a new master)
 * activate
 * standby
 * </pre>
 *
 * Starting, and then each command, is answered on stdout with "ok [APPLICATION]" or "error CAUSE".
 */
public final class Driver extends ResourceManager {
  private static final long HEARTBEAT_MS = 100;
  private static final StateChangeRequestInfo BY_ADMIN =
      new StateChangeRequestInfo(RequestSource.REQUEST_BY_USER);

  private final List<StubNode> nodes = new CopyOnWriteArrayList<>();
  private final List<StubMaster> masters = new CopyOnWriteArrayList<>();

  public static void main(String[] arguments) {
    try {
      new Driver().serve();
    } catch (Throwable failure) {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1); // Hadoop's threads would keep the process alive.
    }
    Runtime.getRuntime().halt(0);
  }

  /** The real launcher would call a NodeManager. */
  @Override
  protected ApplicationMasterLauncher createAMLauncher() {
    return new ApplicationMasterLauncher(getRMContext()) {
      @Override
      public void handle(AMLauncherEvent event) {
        if (event.getType() == AMLauncherEventType.LAUNCH) {
          masters.add(new StubMaster(Driver.this, event.getAppAttempt()));
        }
      }
    };
  }

  private void serve() throws Exception {
    init(new YarnConfiguration());
    start();
    // Commands share the heartbeats' thread, so the stubs need no locks.
    ScheduledExecutorService thread = Executors.newSingleThreadScheduledExecutor();
    thread.scheduleWithFixedDelay(this::heartbeat, 0, HEARTBEAT_MS, TimeUnit.MILLISECONDS);
    System.out.println("ok");
    BufferedReader input = new BufferedReader(new InputStreamReader(System.in, "UTF-8"));
    for (String line; (line = input.readLine()) != null; ) {
      Scanner words = new Scanner(line);
      System.out.println(thread.submit(() -> answer(words)).get());
    }
  }

  private void heartbeat() {
    try {
      for (StubNode node : nodes) node.heartbeat();
      for (StubMaster master : masters) master.heartbeat();
    } catch (Exception failure) {
      failure.printStackTrace(); // A master may be preempted in the middle of its call.
    }
  }

  private String answer(Scanner words) {
    try {
      return "ok " + execute(words);
    } catch (Exception failure) {
      failure.printStackTrace();
      return "error " + failure.toString().replace('\n', ' ');
    }
  }

  private String execute(Scanner words) throws Exception {
    String command = words.next();
    switch (command) {
      case "node":
        nodes.add(new StubNode(this, nodes.size() + 1, size(words), partition(words)));
        break;
      case "share":
        StubNode.addSharedLabel(this, words.next());
        break;
      case "submit":
        return StubMaster.submit(
            this, words.next(), words.next(), words.nextInt(), size(words), partition(words));
      case "finish":
        finish(application(words));
        break;
      case "move":
        getClientRMService()
            .moveApplicationAcrossQueues(
                MoveApplicationAcrossQueuesRequest.newInstance(
                    application(words).getApplicationId(), words.next()));
        break;
      case "retry":
        StubMaster.expire(this, application(words).getCurrentAppAttempt());
        break;
      case "activate":
        getRMContext().getRMAdminService().transitionToActive(BY_ADMIN);
        break;
      case "standby":
        nodes.clear();
        masters.clear();
        getRMContext().getRMAdminService().transitionToStandby(BY_ADMIN);
        break;
      default:
        throw new IllegalArgumentException("unknown command " + command);
    }
    return "";
  }

  private void finish(RMApp application) throws Exception {
    for (StubMaster master : masters) {
      if (master.attempt != application.getCurrentAppAttempt()) continue;
      master.unregister();
      for (StubNode node : nodes) node.reportExit(master.attempt.getMasterContainer());
      return;
    }
    throw new IllegalStateException("the application has no master");
  }

  private RMApp application(Scanner words) {
    return getRMContext().getRMApps().get(ConverterUtils.toApplicationId(words.next()));
  }

  private static Resource size(Scanner words) {
    return Resource.newInstance(words.nextInt(), words.nextInt());
  }

  private static String partition(Scanner words) {
    return words.hasNext() ? words.next() : "";
  }
}
