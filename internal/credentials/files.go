// Package credentials recognises keys, tokens and passwords: whole files of them, and those within text.
package credentials

import (
	"bytes"
	"path"
	"strings"
)

// IsFile recognises files that are a key or a store of credentials. It does not look for secrets within source.
func IsFile(file string, content []byte) bool {
	name := strings.ToLower(path.Base(file))
	has := func(s string) bool { return bytes.Contains(content, []byte(s)) }
	switch name {
	case ".netrc", "_netrc", ".pgpass", ".htpasswd", ".git-credentials", ".pypirc", "id_rsa", "id_dsa", "id_ecdsa", "id_ed25519":
		return true
	case ".npmrc":
		return has("_auth") || has("_password")
	case "credentials":
		return has("aws_secret_access_key")
	}
	switch ext := path.Ext(name); ext {
	case ".key", ".p12", ".pfx", ".jks", ".keystore", ".ppk", ".kdbx", ".env":
		return true
	case ".pem", ".asc":
		return has("PRIVATE KEY")
	case ".json":
		return has(`"private_key"`) && has("PRIVATE KEY-----")
	case ".example", ".sample", ".template", ".dist", ".defaults", ".md":
	default:
		if strings.HasPrefix(name, ".env.") {
			return true
		}
	}
	first, _, _ := bytes.Cut(bytes.TrimSpace(content), []byte("\n"))
	return bytes.HasPrefix(first, []byte("-----BEGIN ")) && bytes.Contains(first, []byte("PRIVATE KEY"))
}
