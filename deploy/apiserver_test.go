//go:build integration

package deploy_test

import (
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/internal/testenv/gate"
)

// caller makes HTTP requests with a token.
type caller struct {
	client      *http.Client
	base, token string
}

func newCaller(t *testing.T, base, token, caFile string) caller {
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM([]byte(read(t, caFile)))
	return caller{&http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}, base, token}
}

// call returns the status 0 if nothing answers.
func (c caller) call(t *testing.T, method, path, body string) (status int, reply string) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), method, c.base+path, strings.NewReader(body))
	must(t, err)
	req.Header.Set("Content-Type", "application/json")
	if method == http.MethodPatch {
		req.Header.Set("Content-Type", "application/merge-patch+json")
	}
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return 0, err.Error()
	}
	defer resp.Body.Close() //nolint:errcheck // It was only read.
	data, err := io.ReadAll(resp.Body)
	must(t, err)
	if warning := resp.Header.Get("Warning"); warning != "" {
		t.Errorf("%s %s gave the warning %s", method, path, warning)
	}
	return resp.StatusCode, string(data)
}

func (c caller) expect(t *testing.T, want int, method, path, body string) string {
	t.Helper()
	status, reply := c.call(t, method, path, body)
	if status != want {
		t.Fatalf("%s %s answered %d, want %d:\n%s", method, path, status, want, reply)
	}
	return reply
}

func (c caller) answers(t *testing.T, path string) func() bool {
	return func() bool {
		status, _ := c.call(t, http.MethodGet, path, "")
		return status == http.StatusOK
	}
}

// apiServer validates and admits. It has no controller and no node.
type apiServer struct {
	caller
	home string
}

func startAPIServer(t *testing.T) apiServer {
	testenv.Need(t, "etcd", "kube-apiserver", "kubectl")
	dir, free, token, certs := t.TempDir(), addresses(t), rand.Text(), gate.NewAuthority(t).Issue(t)
	store, peer, address := "http://"+free(), "http://"+free(), free()
	etcd := start(t, command(t, "etcd", "--data-dir", filepath.Join(dir, "etcd"), "--listen-client-urls", store, "--advertise-client-urls", store,
		"--listen-peer-urls", peer, "--initial-advertise-peer-urls", peer, "--initial-cluster", "default="+peer))
	etcd.until(t, "etcd is healthy", newCaller(t, store, "", certs.CA).answers(t, "/health"))

	testenv.WriteFile(t, dir, "tokens", token+",admin,admin,system:masters\n")
	server := start(t, command(t, "kube-apiserver", "--etcd-servers", store, "--watch-cache=false",
		"--bind-address=127.0.0.1", "--advertise-address=127.0.0.1", "--secure-port", strings.TrimPrefix(address, "127.0.0.1:"),
		"--allow-privileged", "--endpoint-reconciler-type=none", "--service-cluster-ip-range=192.0.2.0/24",
		"--tls-cert-file", certs.Cert, "--tls-private-key-file", certs.Key, "--token-auth-file", filepath.Join(dir, "tokens"),
		"--service-account-issuer", "https://"+address, "--service-account-key-file", certs.Cert, "--service-account-signing-key-file", certs.Key))
	s := apiServer{newCaller(t, "https://"+address, token, certs.CA), dir}
	server.until(t, "the API server is ready", s.answers(t, "/readyz"))
	testenv.WriteFile(t, dir, "kubeconfig", fmt.Sprintf(`{"apiVersion": "v1", "kind": "Config", "current-context": "test",
		"clusters": [{"name": "test", "cluster": {"server": %q, "certificate-authority": %q}}], "users": [{"name": "test", "user": {"token": %q}}],
		"contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}]}`, s.base, certs.CA, token))
	return s
}

func (s apiServer) command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := command(t, program, args...)
	cmd.Env = append(cmd.Env, "HOME="+s.home, "KUBECONFIG="+filepath.Join(s.home, "kubeconfig"))
	return cmd
}

const (
	inNamespace = "/api/v1/namespaces/fathom"
	migration   = "/apis/batch/v1/namespaces/fathom/jobs/fathom-migrate"
	deployments = "/apis/apps/v1/namespaces/fathom/deployments"
)

// rollOut says that the changed Deployments are ready, and returns their roles.
func (s apiServer) rollOut(t *testing.T) (roles []string) {
	var list struct {
		Items []struct {
			Metadata struct {
				Name       string
				Generation int
				Labels     map[string]string
			}
			Status struct{ ObservedGeneration int }
		}
	}
	must(t, json.Unmarshal([]byte(s.expect(t, http.StatusOK, http.MethodGet, deployments, "")), &list))
	for _, d := range list.Items {
		if d.Status.ObservedGeneration != d.Metadata.Generation {
			roles = append(roles, d.Metadata.Labels["app.kubernetes.io/component"])
			s.expect(t, http.StatusOK, http.MethodPatch, deployments+"/"+d.Metadata.Name+"/status", fmt.Sprintf(
				`{"status": {"observedGeneration": %d, "replicas": 1, "updatedReplicas": 1, "readyReplicas": 1, "availableReplicas": 1}}`, d.Metadata.Generation))
		}
	}
	return roles
}

// apply runs k8s/apply and plays the controllers: it ends the Job with the two conditions, and rolls out the roles.
func (s apiServer) apply(t *testing.T, overlay, first, last string) (printed string, code int, rolled []string) {
	t.Helper()
	script := start(t, s.command(t, "../k8s/apply", overlay))
	script.until(t, "there is a new Job", func() bool {
		status, job := s.call(t, http.MethodGet, migration, "")
		return status == http.StatusOK && !strings.Contains(job, "startTime")
	})
	times := `"startTime": "2026-01-01T00:00:00Z"`
	if last == "Complete" {
		times += `, "completionTime": "2026-01-01T00:00:01Z"`
	}
	s.expect(t, http.StatusOK, http.MethodPatch, migration+"/status",
		fmt.Sprintf(`{"status": {%s, "conditions": [{"type": %q, "status": "True"}, {"type": %q, "status": "True"}]}}`, times, first, last))
	for deadline := time.After(3 * time.Minute); ; {
		select {
		case <-script.ended:
			return read(t, script.log), script.ProcessState.ExitCode(), append(rolled, s.rollOut(t)...)
		case <-deadline:
			t.Fatal("k8s/apply does not end")
		case <-time.After(300 * time.Millisecond):
			rolled = append(rolled, s.rollOut(t)...)
		}
	}
}

// podOf is what a workload's controller would create.
func podOf(w object) (pod, spec map[string]any) {
	spec = w.raw["spec"].(map[string]any)["template"].(map[string]any)["spec"].(map[string]any)
	for _, claim := range w.Spec.VolumeClaimTemplates {
		volumes, _ := spec["volumes"].([]any)
		spec["volumes"] = append(volumes, map[string]any{"name": claim.Metadata.Name, "persistentVolumeClaim": map[string]any{"claimName": "claim"}})
	}
	metadata := map[string]any{"name": w.Metadata.Name, "labels": w.Spec.Template.Metadata.Labels}
	return map[string]any{"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}, spec
}

// admits checks Pods, since Pod Security is enforced on those and only warns of a template.
func (s apiServer) admits(t *testing.T, m manifests) {
	const pods = inNamespace + "/pods?dryRun=All&fieldValidation=Strict"
	for _, w := range m.workloads() {
		pod, spec := podOf(w)
		s.expect(t, http.StatusCreated, http.MethodPost, pods, encode(t, pod))
		spec["containers"].([]any)[0].(map[string]any)["securityContext"] = map[string]any{"privileged": true}
		holds(t, "the refusal of a privileged Pod", s.expect(t, http.StatusForbidden, http.MethodPost, pods, encode(t, pod)),
			`violates PodSecurity \"restricted:latest\"`)
	}
}

func TestIntegrationAnAPIServerAcceptsTheOverlays(t *testing.T) {
	s := startAPIServer(t)
	output(t, s.command(t, "kubectl", "apply", "--filename", "../k8s/base/namespace.yaml"))
	s.expect(t, http.StatusCreated, http.MethodPost, inNamespace+"/serviceaccounts", `{"metadata": {"name": "default"}}`)
	create := s.command(t, "kubectl", "--namespace", "fathom", "create", "--warnings-as-errors", "--filename", "-")
	create.Stdin = strings.NewReader(newSecrets(t))
	output(t, create)
	accepted := func(overlay, printed string, code int) {
		t.Helper()
		if code != 0 || strings.Contains(strings.ToLower(printed), "warning") {
			t.Fatalf("applying %s exited %d, or gave a warning:\n%s", overlay, code, printed)
		}
		m := render(t, overlay)
		for _, o := range m {
			if !regexp.MustCompile(`(?mi)^` + o.Kind + `\S*/` + o.Metadata.Name + ` (created|configured|unchanged)`).MatchString(printed) {
				t.Errorf("the %s %s of %s was not applied", o.Kind, o.Metadata.Name, overlay)
			}
		}
		s.admits(t, m)
	}

	printed, code, _ := s.apply(t, dev, "SuccessCriteriaMet", "Complete")
	accepted(dev, printed, code)

	// This is also an upgrade, with another image for the Job.
	printed, code, rolled := s.apply(t, production, "FailureTarget", "Failed")
	if code == 0 || len(rolled) > 0 || !strings.Contains(printed, "the migration failed") {
		t.Errorf("after a failed migration the script exited %d, and changed %v:\n%s", code, rolled, printed)
	}
	printed, code, rolled = s.apply(t, production, "SuccessCriteriaMet", "Complete")
	accepted(production, printed, code)
	for i, earlier := range rolled {
		for _, later := range rolled[i+1:] {
			if calls(t, earlier, later) {
				t.Errorf("the %s was replaced before the %s, which it calls", earlier, later)
			}
		}
	}

	stdout, stderr, code := try(t, s.command(t, "kubectl", "apply", "--kustomize", everything))
	accepted(everything, stdout+stderr, code)
}
