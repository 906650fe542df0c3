package config_test

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fathom/fathom/internal/config"
	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/internal/text"
)

func load(t *testing.T, yaml string, env map[string]string) (config.Config, error) {
	t.Helper()
	home := t.TempDir()
	testenv.WriteFile(t, home, ".config/fathom/config.yaml", yaml)
	return config.Load("", func(name string) string {
		if name == "HOME" {
			return home
		}
		return env[name]
	})
}

func TestVariablesOverrideTheFile(t *testing.T) {
	cfg, err := load(t, text.BOM+"model:\r\n  name: file\r\n  url: http://file\r\nagent:\r\n  analyzer_time: 1m\r\n",
		map[string]string{"FATHOM_MODEL": "variable", "FATHOM_GRAPH_ADDRESS": "there", "FATHOM_RUNNER_PASS_ENV": "A, B"})
	if err != nil {
		t.Fatal(err)
	}
	if cfg.Model.Name != "variable" || cfg.Model.URL != "http://file" || cfg.Graph.Address != "there" || cfg.Agent.AnalyzerTime != time.Minute ||
		cfg.Agent.Attempts != 3 || !slices.Equal(cfg.Runner.PassEnv, []string{"A", "B"}) || !strings.HasSuffix(cfg.Home, ".local/share/fathom") {
		t.Errorf("got %+v", cfg)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for says, c := range map[string]struct{ yaml, variable, value string }{
		"field engine not found": {yaml: "engine: {}"},
		"line 2":                 {yaml: "agent:\n  rounds: many"},
		"(FATHOM_AGENT_ROUNDS) must be at least 1": {yaml: "agent: {rounds: 0}"},
		"not a duration":      {variable: "FATHOM_MODEL_TIMEOUT", value: "60"},
		"must be at least 0s": {variable: "FATHOM_MODEL_TIMEOUT", value: "-1s"},
		"not true or false":   {variable: "FATHOM_RUNNER_NETWORK", value: "perhaps"},
		"no such file":        {variable: "FATHOM_CONFIG", value: "absent.yaml"},
	} {
		if _, err := load(t, c.yaml, map[string]string{c.variable: c.value}); err == nil || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want %q", err, says)
		}
	}
}

func TestEverySettingIsDocumented(t *testing.T) {
	page, err := os.ReadFile(filepath.Join("..", "..", "docs", "configuration.md"))
	if err != nil {
		t.Fatal(err)
	}
	for _, s := range new(config.Config).Settings() {
		if row := "| `" + s.Key + "` | `" + s.Env + "` |"; !strings.Contains(string(page), row) {
			t.Errorf("there is no row %s", row)
		}
	}
}
