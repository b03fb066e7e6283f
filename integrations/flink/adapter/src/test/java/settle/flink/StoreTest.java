package settle.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.configuration.Configuration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import settle.flink.JobRecord.Step;

class StoreTest {
  @TempDir Path folder;

  @Test
  void keepsJobsWholeAndLetsOnlyEndedOnesBeReplaced() throws Exception {
    final var store =
        new Store(new Configuration().set(Options.STATE_DIR, folder.resolve("state").toString()));
    var graph = Graphs.chain();
    var jar = Files.writeString(folder.resolve("job.jar"), "code");
    graph.addJars(List.of(jar.toUri().toURL()));
    var job = Graphs.record(graph);
    job.query = "são paulo+1";
    job.layout.add("v", "a", 2);
    store.add(job, graph);
    assertThrows(Refusal.class, () -> store.add(job, graph));
    job.step = Step.ENDED;
    store.save(job);
    store.add(job, graph);
    Files.delete(jar);

    assertEquals(List.of(job.query), store.queries());
    assertEquals(job.layout, store.read(job.query).layout);
    assertEquals(
        "code", Files.readString(Path.of(store.graph(job.query).getUserJars().get(0).toUri())));
  }
}
