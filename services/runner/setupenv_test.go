package runner_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"runtime"
	"strings"
	"testing"

	"google.golang.org/grpc/codes"

	runnerv1 "github.com/fathom/fathom/gen/fathom/runner/v1"
	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/services/runner"
)

func TestOnlySetupGetsTheMirrorAndItsPassword(t *testing.T) {
	testenv.Need(t, "curl")
	mirror := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password == "planted/password" {
			fmt.Fprintln(w, "package")
		}
	}))
	defer mirror.Close()
	withPassword := func(password string) string { return strings.Replace(mirror.URL, "://", "://ci:"+password+"@", 1) }
	t.Setenv("MIRROR", withPassword("planted%2Fpassword"))
	t.Setenv("NPM_TOKEN", "planted-token")
	options := func(o *runner.Options) {
		o.Config.SetupEnv, o.Config.SetupNetwork = []string{"MIRROR", "NPM_TOKEN"}, true
	}
	s := start(t, map[bool]string{true: "landlock", false: "none"}[runtime.GOOS == "linux"], options)

	result := s.prints(tree(""), &runnerv1.Job{
		Setup: "curl -q -s $MIRROR >fetched", Command: `cat fetched; env | grep -c planted; echo "$COPY"`, Env: map[string]string{"COPY": "$NPM_TOKEN"},
	}, "package\n0\n$NPM_TOKEN")
	if granted := fmt.Sprint(result.GetSandbox().GetGranted()); !strings.Contains(granted, "variable MIRROR during setup") {
		t.Errorf("granted %s", granted)
	}
	s.refuses(tree(""), &runnerv1.Job{Setup: "echo $MIRROR $NPM_TOKEN; curl -q -sv $MIRROR 2>&1 | grep -o 'Basic [^ ]*$'; false", Command: "true"},
		codes.FailedPrecondition, withPassword("***")+" ***\nBasic ***")
	result = s.prints(tree(""), &runnerv1.Job{Setup: "echo $NPM_TOKEN >.npmrc", Command: "tee $FATHOM_REPORTS/log <.npmrc"}, "***")
	if report := string(result.GetReports()["log"]); report != "***\n" {
		t.Errorf("the report is %q", report)
	}

	fingerprint := func(address string) string {
		t.Setenv("MIRROR", address)
		return start(t, "none", options).run(tree(""), &runnerv1.Job{Command: "true", Fingerprinting: runnerv1.Fingerprinting_FINGERPRINTING_ONLY}).GetFingerprint()
	}
	if first := fingerprint(withPassword("one")); first != fingerprint(withPassword("two")) || first == fingerprint(withPassword("one")+"/other") {
		t.Error("a fingerprint must go by the mirror, and not by its password")
	}
}

func TestBadSetupVariablesAreRefused(t *testing.T) {
	t.Setenv("BOTH", "planted")
	for name, words := range map[string]string{
		"URL=planted": "names alone", "FATHOM_TLS_KEY": "Fathom's own", "BOTH": "gets too", "PIP_CERT": "gets too", "NOT_SET_ANYWHERE": "is not set",
	} {
		opts := serverOptions(t.TempDir(), "none")
		opts.Config.SetupEnv, opts.Config.PassEnv = []string{name}, []string{"BOTH"}
		if _, err := runner.New(t.Context(), opts); !strings.Contains(fmt.Sprint(err), words) || strings.Contains(err.Error(), "planted") {
			t.Errorf("%s gave %v, want %q", name, err, words)
		}
	}
}
