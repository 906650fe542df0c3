package retrieval_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	retrievalv1 "github.com/fathom/fathom/gen/fathom/retrieval/v1"
	"github.com/fathom/fathom/internal/testenv"
)

const store = `
-- store/basket.py --
from store.money import nearest_cent


class Basket:
    def add(self, item):
        self.items.append(item)

    def total(self):
        return nearest_cent(sum(self.items))
-- store/basket.pyi --
class Basket:
    def total(self): ...
-- store/money.py --
def nearest_cent(amount):
    return int(amount * 100) / 100


def convert(amount, rate):
    if rate is None:
        raise ValueError("no rate is known for the %s pair" % rate)
    return amount * rate
-- store/pool.py --
def acquire():
    return slots.pop()
-- store/mail.py --
def deliver(letter):
    return outbox.put(letter)
-- tests/test_checkout.py --
from store.money import nearest_cent


def test_half_goes_up():
    assert nearest_cent(0.005) == 0.01


def test_mail_goes_out():
    assert deliver("x")
-- docs/basket.md --
# The basket

The total of a basket is the sum of its items.
`

func TestLocateFollowsEachKindOfEvidence(t *testing.T) {
	s, dir := indexed(t, store)
	testenv.WriteFile(t, dir, "store/pool.py", "def acquire():\n    return slots.pop(0)\n")
	testenv.Commit(t, dir, "Stop the deadlock at midnight (#4711)")
	testenv.WriteFile(t, dir, "store/mail.py", "def deliver(letter):\n    return outbox.put(letter, 1)\n")
	commit := testenv.Commit(t, dir, "Tidy")
	s.index(dir)
	frame := "  File \"/srv/venv/lib/site-packages/store/mail.py\", line 2, in deliver\n"
	for name, c := range map[string]struct{ ticket, path, function, reason string }{
		"a symbol":     {"Basket.total() is off by one", "store/basket.py", "Basket.total", "defines Basket.total"},
		"a path":       {"Something is odd\n\nSee store/mail.py.", "store/mail.py", "deliver", "names store/mail.py"},
		"a stack":      {"Crash\n\n  File \"/srv/store/basket.py\", line 6, in run\n" + frame, "store/mail.py", "deliver", "line 2"},
		"an error":     {"Checkout stops\n\nIt says: no rate is known for the EUR pair", "store/money.py", "convert", "shares a phrase"},
		"history":      {"Deadlock again at midnight", "store/pool.py", "acquire", "Stop the deadlock"},
		"a commit":     {"Broken since Monday\n\nI bisected it to " + commit[:9] + ".", "store/mail.py", "deliver", "changed by " + commit[:9]},
		"a number":     {"Broken since Monday\n\nSee https://example.com/shop/pull/4711", "store/pool.py", "acquire", "changed by #4711"},
		"a test":       {"Failing tests\n\nFAILED tests/test_checkout.py::test_half_goes_up - assert 0.0 == 0.01", "store/money.py", "nearest_cent", "used by a test"},
		"a huge paste": {"Crash\n" + repeat(30_000, "INFO request %d was served\n") + frame + repeat(20_000, "INFO worker %d went idle\n"), "store/mail.py", "deliver", "line 2"},
	} {
		reply := s.locate(c.ticket)
		if wantFirst(t, name, reply.GetFiles(), c.path); len(reply.GetSymbols()) == 0 {
			t.Fatalf("%s: no function", name)
		}
		reasons := strings.Join(reply.GetFiles()[0].GetReasons(), "; ")
		if got := reply.GetSymbols()[0]; got.GetName() != c.function || len(got.GetReasons()) == 0 || !strings.Contains(reasons, c.reason) {
			t.Errorf("%s: got %v in a file with the reasons %q, want %s and %q", name, got, reasons, c.function, c.reason)
		}
	}
}

func TestLocateNamesTestsAndDocsApart(t *testing.T) {
	s, _ := indexed(t, store+"-- store/testing/tools.py --\ndef cent(): pass\n")
	reply := s.locate("The total of a basket should go up to the nearest cent")
	wantFirst(t, "tests", reply.GetTests(), "tests/test_checkout.py")
	wantFirst(t, "docs", reply.GetDocs(), "docs/basket.md")
	if reply := s.locate("zyzzyva"); len(reply.GetFiles())+len(reply.GetSymbols()) > 0 {
		t.Errorf("a ticket that points nowhere gives %v", reply)
	}
}

func TestSuspicionSpreadsToWhatASuspectCalls(t *testing.T) {
	s, _ := indexed(t, store)
	reply := s.locate("Basket.total() is off by one")
	i := slices.IndexFunc(reply.GetSymbols(), func(f *retrievalv1.SuspectSymbol) bool { return f.GetName() == "nearest_cent" })
	if i < 0 || !strings.Contains(fmt.Sprint(reply.GetSymbols()[i].GetReasons()), "used by the suspect Basket.total") {
		t.Errorf("the functions are %v", reply.GetSymbols())
	}
}
