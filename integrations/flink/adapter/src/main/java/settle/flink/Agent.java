package settle.flink;

import java.io.IOException;
import java.io.InputStream;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyStore;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.time.Duration;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.IntStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManagerFactory;
import org.apache.flink.configuration.Configuration;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.JsonNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.MissingNode;
import org.apache.flink.shaded.jackson2.com.fasterxml.jackson.databind.node.ObjectNode;

/** A client of one settle agent. An IOException means "try again", and a Refusal "do not". */
final class Agent {
  /** Outlasts the longest that an agent works on a request. */
  private static final Duration PATIENCE = Duration.ofSeconds(30);

  private final String base;
  private final String token;
  private final HttpClient http;

  Agent(Configuration config) throws IOException, GeneralSecurityException {
    String addr = config.get(Options.ADDR);
    String tokenFile = config.get(Options.TOKEN_FILE);
    String caFile = config.get(Options.CA_FILE);
    base =
        (addr.contains("://") ? addr : (caFile == null ? "http://" : "https://") + addr)
            .replaceAll("/+$", "");
    token =
        tokenFile == null
            ? System.getenv("SETTLE_TOKEN")
            : Files.readString(Path.of(tokenFile)).strip();
    HttpClient.Builder builder = HttpClient.newBuilder().version(HttpClient.Version.HTTP_1_1);
    http = (caFile == null ? builder : builder.sslContext(trusting(Path.of(caFile)))).build();
  }

  private static SSLContext trusting(Path pem) throws IOException, GeneralSecurityException {
    KeyStore roots = KeyStore.getInstance(KeyStore.getDefaultType());
    roots.load(null, null);
    try (InputStream in = Files.newInputStream(pem)) {
      for (Certificate root : CertificateFactory.getInstance("X.509").generateCertificates(in)) {
        roots.setCertificateEntry("root" + roots.size(), root);
      }
    }
    TrustManagerFactory trust =
        TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm());
    trust.init(roots);
    SSLContext context = SSLContext.getInstance("TLS");
    context.init(null, trust.getTrustManagers(), null);
    return context;
  }

  void offerNodes(String engine, Set<String> nodes) throws IOException, Refusal {
    call("PUT", "/v1/engines/" + escape(engine), Map.of("nodes", nodes));
  }

  /** Checks a query against the cluster, and returns it in base units. */
  JsonNode validate(ObjectNode spec) throws IOException, Refusal {
    return call("POST", "/v1/validate", spec).path(0);
  }

  /** Reports whether a dry run finds a placement. */
  boolean fits(ObjectNode spec) throws IOException, Refusal {
    return !call("POST", "/v1/plan", spec, 409).isMissingNode();
  }

  void submit(String query, ObjectNode spec) throws IOException, Refusal {
    call("PUT", path(query), spec);
  }

  void remove(String query) throws IOException, Refusal {
    call("DELETE", path(query), null, 404);
  }

  /** Waits up to a second for a change from index. It is empty for a query that is unknown. */
  Optional<Assignments> assignments(String query, long index) throws IOException, Refusal {
    JsonNode list = call("GET", path(query) + "/assignments?wait=1s&index=" + index, null, 404);
    return list.isMissingNode() ? Optional.empty() : Optional.of(Assignments.read(list));
  }

  /** Confirms a phase or, with an error, refuses it. One that has passed is no failure. */
  void confirm(String query, Assignments phase, String error) throws IOException, Refusal {
    final int maxChars = 600; // of up to three bytes each
    ObjectNode body = Json.object().put("epoch", phase.epoch()).put("phase", phase.phase());
    body.put("error", error.substring(0, Math.min(maxChars, error.length())));
    call("POST", path(query) + "/confirm", body, 404, 409);
  }

  void reportProfile(String query, ObjectNode profile) throws IOException, Refusal {
    call("PUT", path(query) + "/profile", profile, 404);
  }

  private static String path(String query) {
    return "/v1/queries/" + escape(query);
  }

  static String escape(String name) {
    return URLEncoder.encode(name, StandardCharsets.UTF_8).replace("+", "%20");
  }

  /** Returns the answer, or a missing node for a status among those expected. */
  private JsonNode call(String method, String path, Object body, int... expected)
      throws IOException, Refusal {
    HttpRequest.Builder request = HttpRequest.newBuilder(URI.create(base + path)).timeout(PATIENCE);
    request.method(
        method,
        HttpRequest.BodyPublishers.ofByteArray(
            body == null ? new byte[0] : Json.MAPPER.writeValueAsBytes(body)));
    if (token != null) {
      request.header("Authorization", "Bearer " + token);
    }
    HttpResponse<byte[]> response;
    try {
      response = http.send(request.build(), HttpResponse.BodyHandlers.ofByteArray());
    } catch (IOException | InterruptedException e) {
      throw new IOException(
          "no answer from the agent at %s (%s); start it, or set settle.addr".formatted(base, e),
          e);
    }
    int status = response.statusCode();
    if (IntStream.of(expected).anyMatch(other -> other == status)) {
      return MissingNode.getInstance();
    }
    JsonNode answer = Json.MAPPER.readTree(response.body());
    String error =
        "the agent at %s says: %s".formatted(base, answer.path("error").asText("status " + status));
    if (status == 429 || status >= 500) {
      throw new IOException(error);
    }
    if (status >= 300) {
      throw new Refusal("%s", error);
    }
    return answer;
  }
}
