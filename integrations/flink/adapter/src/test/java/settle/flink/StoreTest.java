package settle.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.apache.flink.api.common.cache.DistributedCache;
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
    graph.addUserArtifact(
        "cached", new DistributedCache.DistributedCacheEntry(jar.toString(), false));
    var job = Graphs.record(graph);
    job.query = "東京+".repeat(20);
    job.layout.add("v", "a", 2);
    store.add(job, graph);
    assertThrows(Refusal.class, () -> store.add(job, graph));
    job.step = Step.ENDED;
    store.save(job);
    graph.getUserArtifacts().get("cached").filePath = jar.toString();
    store.add(job, graph);
    Files.delete(jar);

    assertEquals(job.query, Store.read(store.folders().get(0)).query);
    assertEquals(
        "code",
        Files.readString(
            Path.of(store.graph(job.query).getUserArtifacts().get("cached").filePath)));
    assertEquals(job.layout, store.read(job.query).layout);
    assertEquals(
        "code", Files.readString(Path.of(store.graph(job.query).getUserJars().get(0).toUri())));
  }
}
