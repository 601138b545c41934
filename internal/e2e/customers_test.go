//go:build linux

package e2e

import (
	"strings"
	"testing"
)

func TestRecipeSchedulesPerCustomer(t *testing.T) {
	t.Parallel()
	s := newTestDir(t, readFile(t, repository, "examples/customers/jobs.yaml"))
	s.start()
	reconcile := func(customers, want string) {
		t.Helper()
		s.write("customers.csv", customers)
		if out, _ := s.command(built("customers"), "customers.csv").CombinedOutput(); !strings.Contains(string(out), want) {
			t.Fatalf("the application printed %q, want %q", out, want)
		}
	}
	customers := readFile(t, repository, "examples/customers/customers.csv")
	reconcile(customers, "added or changed: 3, removed: 0")
	reconcile(customers, "added or changed: 0, removed: 0")
	if out := s.output("trigger", "report:customer/1002", "--wait"); !strings.Contains(out, "The report for customer 1002") {
		t.Errorf("the run printed %q", out)
	}
	if out := s.output("triggers", "report", "--partition", "1003"); !strings.Contains(out, "paused") {
		t.Errorf("the suspended customer's trigger is listed as %q", out)
	}
	reconcile("1001,0 10 * * mon,Europe/Berlin,active\n1004,0 25 * * *,UTC,active\n", `body.put[1] ("report:customer/1004")`)
	reconcile("1001,0 10 * * mon,Europe/Berlin,active\n", "added or changed: 1, removed: 2")
}
