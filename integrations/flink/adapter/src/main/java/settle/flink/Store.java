package settle.flink;

import java.io.IOException;
import java.io.InputStream;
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
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.apache.flink.api.common.cache.DistributedCache.DistributedCacheEntry;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.runtime.jobgraph.JobGraph;
import org.apache.flink.util.FileUtils;
import org.apache.flink.util.InstantiationUtil;

/** The folder through which clients hand jobs to the adapter, with a folder for each job. */
final class Store {
  private static final String RECORD = "job.json";
  private static final String GRAPH = "graph.bin";
  private static final String FILES = "files";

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

  /** A name may be too long for a folder once it is escaped. */
  private Path folder(String query) {
    return jobs.resolve(UUID.nameUUIDFromBytes(query.getBytes(StandardCharsets.UTF_8)).toString());
  }

  List<Path> folders() throws IOException {
    try (Stream<Path> folders = Files.list(jobs)) {
      return folders.filter(Files::isDirectory).toList();
    }
  }

  /** Adds a job whole or not at all, with copies of the files that each start uploads. */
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
    Path files = Files.createDirectory(draft.resolve(FILES));
    for (int i = 0; i < graph.getUserJars().size(); i++) {
      copy(graph.getUserJars().get(i), files.resolve(i + ".jar"));
    }
    int cached = 0;
    for (Map.Entry<String, DistributedCacheEntry> artifact : graph.getUserArtifacts().entrySet()) {
      DistributedCacheEntry entry = artifact.getValue();
      org.apache.flink.core.fs.Path file = new org.apache.flink.core.fs.Path(entry.filePath);
      if (!file.getFileSystem().isDistributedFS()) {
        String name = cached++ + "-" + file.getName();
        copy(file, files.resolve(name));
        artifact.setValue(
            new DistributedCacheEntry(
                folder.resolve(FILES).resolve(name).toString(),
                entry.isExecutable,
                entry.blobKey,
                entry.isZipped));
      }
    }
    sync(files);
    sync(Files.write(draft.resolve(GRAPH), InstantiationUtil.serializeObject(graph)));
    sync(Files.write(draft.resolve(RECORD), Json.MAPPER.writeValueAsBytes(job)));
    sync(draft);
    Files.move(draft, folder, StandardCopyOption.ATOMIC_MOVE);
    sync(jobs);
  }

  private static void copy(org.apache.flink.core.fs.Path from, Path to) throws IOException {
    try (InputStream in = from.getFileSystem().open(from)) {
      Files.copy(in, to);
    }
    sync(to);
  }

  JobRecord read(String query) throws IOException {
    return read(folder(query));
  }

  static JobRecord read(Path folder) throws IOException {
    return Json.MAPPER.readValue(Files.readAllBytes(folder.resolve(RECORD)), JobRecord.class);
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
              new org.apache.flink.core.fs.Path(folder.resolve(FILES).resolve(i + ".jar").toUri()));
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
