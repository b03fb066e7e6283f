package settle.flink;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.flink.runtime.clusterframework.types.ResourceProfile;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.runtime.jobgraph.JobVertex;
import org.apache.flink.runtime.jobmanager.scheduler.SlotSharingGroup;
import org.junit.jupiter.api.Test;

class SlotsTest {
  private final JobGraph graph = Graphs.chain();
  private final List<JobVertex> vertices = graph.getVerticesSortedTopologicallyFromSources();
  private final List<TaskManager> managers =
      List.of(Graphs.manager("a", 1000), Graphs.manager("b", 998), Graphs.manager("c", 1000));

  private Slots pin(Map<String, Integer> count) throws Refusal {
    var layout = new Layout();
    layout.add(vertices.get(0).getID().toString(), "a", 1);
    layout.add(vertices.get(2).getID().toString(), "a", 1);
    count.forEach(
        (node, subtasks) -> layout.add(vertices.get(1).getID().toString(), node, subtasks));
    return new Slots(graph, layout, Set.of(vertices.get(1).getID().toString()), managers);
  }

  private ResourceProfile profile(int vertex) {
    return vertices.get(vertex).getSlotSharingGroup().getResourceProfile();
  }

  @Test
  void verticesOnOneNodeShareSlotsThatOnlyItHas() throws Refusal {
    assertEquals(List.of(), pin(Map.of("b", 4)).blocked());
    assertSame(vertices.get(0).getSlotSharingGroup(), vertices.get(2).getSlotSharingGroup());
    assertEquals(Set.of("settle_node_a"), profile(0).getExtendedResources().keySet());
    assertEquals(Set.of("settle_node_b"), profile(1).getExtendedResources().keySet());
    assertEquals(0, profile(0).getManagedMemory().getMebiBytes());
    assertEquals(250 / 5, profile(1).getManagedMemory().getMebiBytes());
  }

  @Test
  void blockerLeavesJustThePlannedRoom() throws Refusal {
    assertEquals(
        List.of(
            Map.of("settle_node_a", 1.0, "settle_spread_1", 1000.0),
            Map.of("settle_node_b", 1.0, "settle_spread_1", 995.0),
            Map.of("settle_node_c", 1.0, "settle_spread_1", 999.0)),
        pin(Map.of("b", 3, "c", 1)).blocked());
    assertEquals(Set.of("settle_spread_1"), profile(1).getExtendedResources().keySet());
  }

  @Test
  void eachGroupOfOneSpreadGetsItsOwnRoom() throws Refusal {
    var layout = new Layout();
    vertices.get(2).setParallelism(4);
    vertices.get(2).setSlotSharingGroup(new SlotSharingGroup());
    layout.add(vertices.get(0).getID().toString(), "a", 1);
    for (var vertex : vertices.subList(1, 3)) {
      List.of("a", "c").forEach(node -> layout.add(vertex.getID().toString(), node, 2));
    }
    assertEquals(
        996, new Slots(graph, layout, Set.of(), managers).blocked().get(0).get("settle_spread_1"));
  }

  @Test
  void refusesWhatCannotRun() {
    assertTrue(
        assertThrows(Refusal.class, () -> pin(Map.of("d", 4)))
            .getMessage()
            .contains("no TaskManager names node d"));
    assertTrue(
        assertThrows(Refusal.class, () -> pin(Map.of("b", 3))).getMessage().contains("4 subtasks"));
  }

  @Test
  void readsAnEscapedNodeName() throws Exception {
    var listed =
        Json.MAPPER.readTree(
            "{\"totalResource\": {\"extendedResources\": {\"settle_node_s_c3_a3o_5f1_2b_2eeu\":"
                + " 1}}}");
    assertEquals("são_1+.eu", TaskManager.read(listed).node());
  }
}
