package gateway

import (
	"bytes"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"time"
)

const (
	mcpPath      = "/mcp"
	resourcePath = "/.well-known/oauth-protected-resource"
)

//go:embed internal/gen/openapi.json
var openAPI []byte

var openAPITag = sync.OnceValue(func() string { return fmt.Sprintf(`"%x"`, sha256.Sum256(openAPI)) })

func serveOpenAPI(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", jsonType)
	w.Header().Set("Cache-Control", "no-cache")
	w.Header().Set("ETag", openAPITag())
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(openAPI))
}

// describeResource tells a client where to get a token, as RFC 9728 has it.
func (g *gateway) describeResource(w http.ResponseWriter, r *http.Request) {
	writeJSON(w, http.StatusOK, map[string]any{
		"resource":                 g.sites.own(r) + strings.TrimPrefix(r.URL.Path, resourcePath),
		"resource_name":            "Fathom",
		"authorization_servers":    []string{g.opts.Auth.OIDC.Issuer},
		"bearer_methods_supported": []string{"header"},
	})
}

// challenge is the WWW-Authenticate header of a 401.
func (g *gateway) challenge(r *http.Request) string {
	challenge := `Bearer realm="fathom"`
	if r.Header.Get("Authorization") != "" {
		challenge += `, error="invalid_token"`
	}
	if g.opts.Auth.OIDC.Issuer == "" {
		return challenge
	}
	metadata := g.sites.own(r) + resourcePath
	if r.URL.Path == mcpPath {
		metadata += mcpPath
	}
	return fmt.Sprintf("%s, resource_metadata=%q", challenge, metadata)
}
