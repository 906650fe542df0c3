package cli

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"strings"
)

// git runs git in dir and returns what it printed.
func git(ctx context.Context, dir string, stdin []byte, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", append([]string{"--no-optional-locks", "-c", "core.fsmonitor=false"}, args...)...)
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, bytes.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("git: %w: %s", err, strings.TrimSpace(stderr.String()))
	}
	return strings.TrimSpace(string(out)), nil
}

// applyPatch changes the files under root, all of them or none. A patch is of the bytes on disk, so git is kept from
// the repository and its line-end conversion.
func applyPatch(ctx context.Context, root string, patch []byte) error {
	_, err := git(context.WithoutCancel(ctx), root, patch, "--git-dir", os.DevNull, "-c", "core.autocrlf=false",
		"-c", "core.attributesFile="+os.DevNull, "apply", "--whitespace=nowarn", "-")
	return err
}
