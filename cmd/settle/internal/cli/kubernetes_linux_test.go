package cli

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/settle/settle/api"
	"github.com/settle/settle/query"
)

// apiServer is Kubernetes's control plane on loopback, with no kubelet.
type apiServer struct {
	*testing.T
	tools, dir, port string
	process          *process
}

func startAPIServer(t *testing.T) *apiServer {
	k := &apiServer{T: t, tools: os.Getenv("SETTLE_KUBERNETES"), dir: t.TempDir(), port: freePort()}
	if k.tools == "" {
		t.Skip("this needs Kubernetes's own programs; use make test-kubernetes")
	}
	key := must(x509.MarshalECPrivateKey(must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))))
	writeFile(t, filepath.Join(k.dir, "accounts.key"), string(pem.EncodeToMemory(&pem.Block{Type: "EC PRIVATE KEY", Bytes: key})))
	writeFile(t, filepath.Join(k.dir, "users.csv"), "secret,admin,1,system:masters\n")
	writeFile(t, filepath.Join(k.dir, ".kube", "config"), fmt.Sprintf(`{current-context: test, contexts: [{name: test, context: {cluster: test, user: test}}],
		users: [{name: test, user: {token: secret}}], clusters: [{name: test, cluster: {server: "https://127.0.0.1:%s", certificate-authority: ../apiserver.crt}}]}`, k.port))
	etcd := "http://127.0.0.1:" + freePort()
	k.start("etcd", "--listen-client-urls", etcd, "--advertise-client-urls", etcd, "--listen-peer-urls", "http://127.0.0.1:"+freePort())
	k.process = k.start("kube-apiserver", "--etcd-servers", etcd, "--bind-address", "127.0.0.1", "--advertise-address", "127.0.0.1", "--secure-port", k.port,
		"--endpoint-reconciler-type", "none", "--cert-dir", ".", "--token-auth-file", "users.csv", "--authorization-mode", "RBAC",
		"--service-account-key-file", "accounts.key", "--service-account-signing-key-file", "accounts.key", "--service-account-issuer", "test")
	eventually(t, func() error { return errorOf(k.try("", "get", "--raw", "/readyz")) })
	k.start("kube-controller-manager", "--kubeconfig", ".kube/config", "--secure-port", "0", "--leader-elect=false",
		"--controllers", "daemonset,deployment,replicaset,serviceaccount")
	return k
}

func (k *apiServer) start(program string, args ...string) *process {
	p := spawn(k, k.dir, []string{"HOME=" + k.dir}, filepath.Join(k.tools, program), args...)
	k.Cleanup(func() {
		if p.kill(); k.Failed() {
			log := p.String()
			k.Logf("%s ended with:\n%s", program, log[max(0, len(log)-1500):])
		}
	})
	return p
}

func (k *apiServer) try(input string, args ...string) (string, error) {
	kubectl := exec.Command(filepath.Join(k.tools, "kubectl"), append([]string{"--namespace", "settle", "--warnings-as-errors"}, args...)...)
	kubectl.Env, kubectl.Stdin = []string{"HOME=" + k.dir}, strings.NewReader(input)
	output, err := kubectl.CombinedOutput()
	if err != nil {
		err = fmt.Errorf("kubectl %v: %w\n%s", args, err, output)
	}
	return string(output), err
}

func (k *apiServer) kubectl(input string, args ...string) string {
	k.Helper()
	output, err := k.try(input, args...)
	if err != nil {
		k.Fatal(err)
	}
	return output
}

const kubernetesNode = `
apiVersion: v1
kind: Node
metadata:
  name: worker-1.example
  labels: {topology.kubernetes.io/region: eu-central-1, topology.kubernetes.io/zone: a, settle/zone: hall-2, settle/gpu: "", beta.kubernetes.io/os: linux}
status:
  allocatable: {cpu: 7910m, memory: 32500000Ki, pods: "110"}
`

func TestKubernetesTakesTheManifests(t *testing.T) {
	k := startAPIServer(t)
	k.kubectl(kubernetesNode, "create", "--filename", "-")
	k.kubectl("", "taint", "node", "worker-1.example", "node.kubernetes.io/not-ready-") // it has no kubelet
	k.kubectl("", "create", "namespace", "settle")
	k.kubectl("", "apply", "--validate=strict", "--kustomize", repository+"/configs/kubernetes/base")

	// Only a pod goes through all of admission.
	pods := func(want ...string) {
		eventually(t, func() error {
			got := strings.Fields(k.kubectl("", "get", "pods", "--output", `jsonpath={..labels.app\.kubernetes\.io/name}`))
			if !slices.Equal(got, want) {
				return fmt.Errorf("there are the pods %v\n%s", got, k.kubectl("", "get", "events"))
			}
			return nil
		})
	}
	pods("settle")
	k.kubectl("", "apply", "--validate=strict", "--kustomize", repository+"/configs/kubernetes/flink")
	pods("flink-adapter", "flink-jobmanager", "flink-taskmanager", "settle")
	// A variable can refer only to those before it.
	variables := k.kubectl("", "get", "daemonset/settle", "--output", "jsonpath={..containers[0].env[*].value}")
	if !strings.HasPrefix(variables, "4000m 8Gi cpu=$(ENGINE_CPU),memory=$(ENGINE_MEMORY) ") {
		t.Errorf("beside Flink, the agent's variables are %s", variables)
	}
	if answer, _ := k.try("", "auth", "can-i", "get", "secrets", "--as", "system:serviceaccount:settle:settle"); strings.TrimSpace(answer) != "no" {
		t.Errorf("may the agent read secrets: %s", answer)
	}

	writeFile(t, filepath.Join(k.dir, "token"), k.kubectl("", "create", "token", "settle"))
	writeFile(t, filepath.Join(k.dir, "ca.crt"), string(must(os.ReadFile(filepath.Join(k.dir, "apiserver.crt")))))
	want := api.Node{
		Name: "worker-1.example", Site: "eu-central-1", Labels: map[string]string{"region": "eu-central-1", "zone": "hall-2", "gpu": ""},
		Capacity: query.Resources{query.CPU: 7.91, query.Memory: 32500000 << 10},
	}
	if diff := cmp.Diff(want, k.runAgent()); diff != "" {
		t.Error(diff)
	}
	k.process.kill()
	want.Capacity = query.Resources{query.CPU: 4, query.Memory: 8 << 30}
	if diff := cmp.Diff(want, k.runAgent("SETTLE_CAPACITY=cpu=4000m,memory=8Gi")); diff != "" {
		t.Errorf("with a stated capacity, and the API server down: %s", diff)
	}
}

// runAgent runs the pod's command as its service account, and returns what that makes of the node.
func (k *apiServer) runAgent(variables ...string) api.Node {
	gossip := "127.0.0.1:" + freePort()
	env := slices.Concat(environment(k.dir), podSecrets(k.T, k.dir), variables, []string{
		"SETTLE_NAME=worker-1.example", "SETTLE_DATA_DIR=" + k.dir,
		"SERVICE_ACCOUNT_DIR=" + k.dir, "KUBERNETES_SERVICE_HOST=127.0.0.1", "KUBERNETES_SERVICE_PORT=" + k.port,
	})
	p := spawn(k, ".", env, repository+"/configs/kubernetes/agent-on-node", "--config", sharedConfig, "--bind", gossip, "--join", gossip, "--http", anyPort)
	k.Cleanup(p.kill)
	n := must(readyClient(k.T, p).Nodes(k.Context())).Nodes[0]
	p.stop(k, syscall.SIGTERM)
	return api.Node{Name: n.Name, Site: n.Site, Labels: n.Labels, Capacity: n.Capacity}
}
