//go:build integration

package deploy_test

import (
	"encoding/json"
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fathom/fathom/internal/testenv"
)

const greeter = `
-- go.mod --
module example.com/greeter

go 1.22
-- greet.go --
package greeter

// Greet will greet somebody.
func Greet(name string) string { return "Helo, " + name }

func Everybody() string { return Greet("world") }
`

func TestIntegrationEachRoleRunsAsItsManifestSays(t *testing.T) {
	for _, c := range []struct{ overlay, scheme, pool string }{{dev, "http", "fathom-runner"}, {everything, "https", "fathom-runner-python"}} {
		t.Run(filepath.Base(c.overlay), func(t *testing.T) {
			checkout := testenv.Repo(t, "greeter", greeter)
			n := newNode(t, c.overlay, filepath.Dir(checkout))
			migrate := n.pod(t, n.of("Job")[0])
			output(t, migrate.command(t, migrate.args...))

			var agent *pod
			for _, d := range n.of("Deployment") {
				p := n.pod(t, d)
				running := p.run(t)
				if d.role() == "agent" {
					agent = p
				}
				// Only the repository's own pool is left to run its tests.
				if d.role() == "runner" && d.Metadata.Name != c.pool {
					must(t, running.Process.Kill())
				}
			}
			key := strings.TrimSpace(output(t, agent.command(t, "keys", "create", "ops", "--role", "admin", "--repo", "*")))
			gateway := newCaller(t, c.scheme+"://"+n.ports["fathom-gateway/http"], "", n.caFile)
			gateway.expect(t, http.StatusUnauthorized, http.MethodGet, "/v1/repositories", "")
			gateway.token = key
			worksThrough(t, gateway, "http://"+n.git+"/greeter/.git", checkout)
		})
	}
}

// run starts a role, and waits until its probes pass.
func (p *pod) run(t *testing.T) *process {
	name, c := p.Metadata.Name, p.container()
	running := start(t, p.command(t, p.args...))
	running.until(t, name+" has started", p.passes(t, c.StartupProbe))
	if p.role() == "retrieval" {
		if p.passes(t, c.ReadinessProbe)() || !p.passes(t, c.LivenessProbe)() {
			t.Error("without its model, retrieval must be alive and unready")
		}
		for file, content := range tinyModel(t) {
			testenv.WriteFile(t, p.root+modelFolder, file, content)
		}
	}
	running.until(t, name+" is ready", p.passes(t, c.ReadinessProbe))
	running.until(t, name+" is alive", p.passes(t, c.LivenessProbe))
	return running
}

// worksThrough has every role do its part for a caller of the gateway.
func worksThrough(t *testing.T, gateway caller, source, checkout string) {
	const scope = `"scope": {"repos": ["data/greeter"]}`
	post := func(path, body string) string {
		return gateway.expect(t, http.StatusOK, http.MethodPost, path, body)
	}
	holds(t, "the indexing", post("/v1/index", `{"name": "data/greeter", "source": "`+source+`"}`), `"result"`)
	// Only the model relates this word to the file.
	holds(t, "the search", post("/v1/search", `{`+scope+`, "query": "welcome"}`), "greet.go")
	holds(t, "the callers", post("/v1/graph/query", `{`+scope+`, "relation": "RELATION_CALLERS", "target": "Greet"}`), "Everybody")

	testenv.WriteFile(t, checkout, "greet.go", strings.Replace(read(t, filepath.Join(checkout, "greet.go")), "Helo", "Hello", 1))
	patch := encode(t, []byte(testenv.Git(t, checkout, "diff")+"\n"))
	// The runner's image has no toolchain, so the shell writes the report.
	tests := encode(t, `grep -q Hello greet.go || outcome='<failure/>'
		echo "<testsuite><testcase classname='greet' name='spelling'>$outcome</testcase></testsuite>" >"$FATHOM_REPORTS/junit.xml"
		[ -z "$outcome" ]`)
	var started struct{ Run struct{ ID string } }
	must(t, json.Unmarshal([]byte(post("/v1/verify", `{`+scope+`, "patch": `+patch+`, "tests": {"command": `+tests+`}}`)), &started))
	holds(t, "the run", gateway.expect(t, http.StatusOK, http.MethodGet, "/v1/runs/"+started.Run.ID+"/watch", ""), `"VERIFIED"`, "landlock")
}
