package settle.flink;

import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.List;
import java.util.Map;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;

class ClusterTest {
  @Test
  void refusesAllButStandaloneSessions() throws Refusal {
    Cluster.checkMode(
        Configuration.fromMap(
            Map.of("execution.target", "remote", "jobmanager.scheduler", "default")));
    for (var mode :
        List.of(
            "execution.target=embedded",
            "execution.target=yarn-application",
            "execution.target=kubernetes-session",
            "jobmanager.scheduler=adaptive",
            "scheduler-mode=reactive")) {
      var setting = mode.split("=");
      assertThrows(
          Refusal.class,
          () -> Cluster.checkMode(Configuration.fromMap(Map.of(setting[0], setting[1]))),
          mode);
    }
  }
}
