package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"regexp"
	"strings"

	"github.com/fathom/fathom/internal/text"
)

const (
	ticketHelp = "TICKET is a file, - for standard input, or the text itself in quotes."

	maxTicketBytes = 4_000_000
	maxPatchBytes  = 16 << 20
)

// readInput reads a file, or standard input for "-".
func readInput(name, what string, limit int64) (_ []byte, err error) {
	file := os.Stdin
	if name != "-" {
		if file, err = os.Open(name); err != nil {
			return nil, fmt.Errorf("reading the %s: %w", what, err)
		}
		defer func() { err = errors.Join(err, file.Close()) }()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit+1))
	if err != nil {
		return nil, fmt.Errorf("reading the %s: %w", what, err)
	}
	if int64(len(data)) > limit {
		return nil, fmt.Errorf("the %s is larger than the limit of %d bytes", what, limit)
	}
	return data, nil
}

// readTicket reads the TICKET argument. A mistyped file name must not be taken for the ticket's text.
func readTicket(arg string) (string, error) {
	ticket := text.Valid(arg)
	fileName := regexp.MustCompile(`^(\.{0,2}/\S*|\S+\.(md|txt|rst|log|json|html))$`)
	switch info, err := os.Stat(arg); {
	case regexp.MustCompile(`^https?://\S+$`).MatchString(arg):
		return "", errors.New("the ticket is a bare URL, which Fathom does not fetch; give its text, or a file that holds it")
	case arg == "-", err == nil && !info.IsDir(), fileName.MatchString(arg):
		data, err := readInput(arg, "ticket", maxTicketBytes)
		if err != nil {
			return "", err
		}
		if text.IsBinary(data) {
			return "", fmt.Errorf("the ticket %s is not text", arg)
		}
		ticket = text.Decode(data)
	}
	if ticket = strings.TrimSpace(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(ticket)); ticket == "" {
		return "", errors.New("the ticket is empty")
	}
	return ticket, nil
}
