package pdf

import (
	"bytes"
	"compress/zlib"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/fathom/fathom/internal/testenv"
	"github.com/fathom/fathom/services/indexer/internal/document"
)

// onePage is a PDF without a table of its objects, as a reader must be able to repair it.
func onePage(filter, content string) string {
	return "%PDF-1.4\n1 0 obj<</Type/Catalog/Pages 2 0 R>>endobj\n2 0 obj<</Type/Pages/Kids[3 0 R]/Count 1>>endobj\n" +
		"3 0 obj<</Type/Page/Parent 2 0 R/Contents 4 0 R>>endobj\n" +
		fmt.Sprintf("4 0 obj<</Length %d%s>>stream\n%s\nendstream endobj\ntrailer<</Root 1 0 R>>", len(content), filter, content)
}

// bomb unpacks to more than the reader's memory.
func bomb() string {
	var packed bytes.Buffer
	w, _ := zlib.NewWriterLevel(&packed, zlib.BestSpeed)
	for block, n := make([]byte, 1<<20), 0; n <= memoryBytes; n += len(block) {
		_, _ = w.Write(block)
	}
	_ = w.Close()
	return onePage("/Filter/FlateDecode", packed.String())
}

// The cases share a reader, since compiling PDFium is most of the cost.
func TestReader(t *testing.T) {
	dir := t.TempDir()
	r := NewReader(dir, Timeout)
	defer r.Close(t.Context())
	good := testenv.PDF("Preface\n# Billing\nInvoices are rounded.", "", "Refunds take a week.\n# Shipping\nParcels fly.", "picture")
	wantChunks := func(t *testing.T, r *Reader, data string) {
		t.Helper()
		d, err := r.Read(t.Context(), []byte(data))
		if err != nil {
			t.Fatal(err)
		}
		var got []string
		for _, c := range d.Chunks("") {
			got = append(got, fmt.Sprintf("%d %s: %q", c.GetPage(), c.GetSymbol(), strings.Split(d.Text, "\n")[c.GetStartLine()-1:c.GetEndLine()]))
		}
		want := []string{
			`1 : ["Preface"]`, `1 Billing: ["Billing" "Invoices are rounded."]`,
			`3 Billing: ["Refunds take a week."]`, `3 Shipping: ["Shipping" "Parcels fly."]`,
		}
		if !slices.Equal(got, want) || d.Gap != "only pictures on page 4" {
			t.Errorf("got %q with the gap %q", got, d.Gap)
		}
	}
	wantUnreadable := func(t *testing.T, data, says string) {
		t.Helper()
		if _, err := r.Read(t.Context(), []byte(data)); !errors.As(err, new(document.UnreadableError)) || !strings.Contains(err.Error(), says) {
			t.Errorf("got %v, want unreadable with %q", err, says)
		}
	}

	t.Run("unreadable", func(t *testing.T) {
		key := strings.Repeat("ab", 32)
		for says, data := range map[string]string{
			"encrypted":            strings.Replace(good, "/Root", "/Encrypt << /Filter /Standard /V 1 /R 2 /P -4 /O <"+key+"> /U <"+key+"> >> /Root", 1),
			"only pictures":        testenv.PDF("picture", ""),
			"no page with text":    testenv.PDF(""),
			"damaged or cut short": good[:len(good)/3],
			"not a PDF":            "<html>Sign in</html>",
			"which letters":        testenv.PDF(`!"#$%&'*+,-/ !"#$%&'*+,-/`),
			"more than 512 MiB":    bomb(),
		} {
			wantUnreadable(t, data, says)
		}
	})
	t.Run("chunks have their page and their bookmark", func(t *testing.T) { wantChunks(t, r, good) })
	t.Run("bytes before the header", func(t *testing.T) { wantChunks(t, r, "\xef\xbb\xbf\n"+good) })
	t.Run("a loop of bookmarks", func(t *testing.T) {
		looped := strings.Replace(testenv.PDF("# Round\nand round"), "/Next 8 0 R", "/Next 7 0 R", 1)
		if d, err := r.Read(t.Context(), []byte(looped)); err != nil || len(d.Marks) > 1+maxBookmarksOnPage || d.Chunks("")[0].GetSymbol() != "Round" {
			t.Errorf("got %v, %v", d, err)
		}
	})
	t.Run("the time limit is the file's fault, and an interruption is not", func(t *testing.T) {
		r.timeout = time.Nanosecond
		wantUnreadable(t, good, "took more than")
		r.timeout = Timeout
		ctx, cancel := context.WithCancel(t.Context())
		cancel()
		if _, err := r.Read(ctx, []byte(good)); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
	t.Run("damaged machine code is made again", func(t *testing.T) {
		damaged := 0
		err := filepath.WalkDir(dir, func(path string, d fs.DirEntry, err error) error {
			if err != nil || d.IsDir() {
				return err
			}
			damaged++
			return os.Truncate(path, 100)
		})
		if err != nil || damaged == 0 {
			t.Fatalf("damaged %d files: %v", damaged, err)
		}
		again := NewReader(dir, Timeout)
		defer again.Close(t.Context())
		wantChunks(t, again, good)
	})
}

func TestTidy(t *testing.T) {
	if got, want := tidy("con\ufb01g\x02uration\ufffe cafe\u0301\x00\r\n"), "configuration caf\u00e9\n"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
