package settle.flink;

import java.io.IOException;
import java.io.InputStream;
import java.net.URLDecoder;
import java.nio.channels.FileChannel;
import java.nio.channels.FileLock;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.nio.file.StandardOpenOption;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.InstantiationUtil;

/** The folder through which clients hand jobs to the adapter, with a folder for each job. */
final class Store {
  private static final String RECORD = "job.json";
  private static final String GRAPH = "graph.bin";
  private static final String JARS = "jars";

  private final Path root;
  private final Path jobs;

  Store(Configuration config) throws IOException {
    root = Path.of(config.get(Options.STATE_DIR)).toAbsolutePath();
    jobs = root.resolve("jobs");
    // A graph holds the job's settings, which may hold secrets.
    Files.createDirectories(
        root, PosixFilePermissions.asFileAttribute(PosixFilePermissions.fromString("rwx------")));
    Files.createDirectories(jobs);
  }

  /** Returns the lock that only a running adapter holds, or null if one does. */
  FileLock lock() throws IOException {
    FileChannel channel =
        FileChannel.open(root.resolve("lock"), StandardOpenOption.CREATE, StandardOpenOption.WRITE);
    FileLock lock = channel.tryLock();
    if (lock == null) {
      channel.close();
    }
    return lock;
  }

  private Path folder(String query) {
    return jobs.resolve(Agent.escape(query));
  }

  List<String> queries() throws IOException {
    try (Stream<Path> folders = Files.list(jobs)) {
      return folders
          .filter(Files::isDirectory)
          .map(folder -> URLDecoder.decode(folder.getFileName().toString(), StandardCharsets.UTF_8))
          .toList();
    }
  }

  /** Adds a job whole or not at all, with copies of its jars. */
  void add(JobRecord job, JobGraph graph) throws IOException, Refusal {
    Path folder = folder(job.query);
    if (Files.exists(folder)) {
      if (read(job.query).step != JobRecord.Step.ENDED) {
        throw new Refusal(
            "job \"%s\" is running or waiting already; stop it with 'settle remove', or set"
                + " settle.query to another name",
            job.query);
      }
      FileUtils.deleteDirectory(folder.toFile());
    }
    Path draft = Files.createTempDirectory(root, "submission");
    Path jars = Files.createDirectory(draft.resolve(JARS));
    for (int i = 0; i < graph.getUserJars().size(); i++) {
      org.apache.flink.core.fs.Path jar = graph.getUserJars().get(i);
      try (InputStream in = jar.getFileSystem().open(jar)) {
        Files.copy(in, jars.resolve(i + ".jar"));
      }
      sync(jars.resolve(i + ".jar"));
    }
    sync(jars);
    sync(Files.write(draft.resolve(GRAPH), InstantiationUtil.serializeObject(graph)));
    sync(Files.write(draft.resolve(RECORD), Json.MAPPER.writeValueAsBytes(job)));
    sync(draft);
    Files.move(draft, folder, StandardCopyOption.ATOMIC_MOVE);
    sync(jobs);
  }

  JobRecord read(String query) throws IOException {
    return Json.MAPPER.readValue(
        Files.readAllBytes(folder(query).resolve(RECORD)), JobRecord.class);
  }

  /** Stores a record, if it has changed. */
  void save(JobRecord job) throws IOException {
    Path folder = folder(job.query);
    byte[] json = Json.MAPPER.writeValueAsBytes(job);
    if (Arrays.equals(json, Files.readAllBytes(folder.resolve(RECORD)))) {
      return;
    }
    Path draft = Files.write(folder.resolve(RECORD + ".new"), json);
    sync(draft);
    Files.move(draft, folder.resolve(RECORD), StandardCopyOption.ATOMIC_MOVE);
    sync(folder);
  }

  /** Returns a fresh copy of a job's graph, which reads the stored jars. */
  JobGraph graph(String query) throws IOException {
    Path folder = folder(query);
    JobGraph graph;
    try {
      graph =
          InstantiationUtil.deserializeObject(
              Files.readAllBytes(folder.resolve(GRAPH)), JobGraph.class.getClassLoader());
    } catch (ClassNotFoundException e) {
      throw new IOException(
          "the job's graph needs a class that is not in Flink's lib folder: " + e.getMessage(), e);
    }
    for (int i = 0; i < graph.getUserJars().size(); i++) {
      graph
          .getUserJars()
          .set(
              i,
              new org.apache.flink.core.fs.Path(folder.resolve(JARS).resolve(i + ".jar").toUri()));
    }
    return graph;
  }

  private static void sync(Path path) throws IOException {
    try (FileChannel channel = FileChannel.open(path)) {
      channel.force(true);
    }
  }

  @Override
  public String toString() {
    return root.toString();
  }
}
