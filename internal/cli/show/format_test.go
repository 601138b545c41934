package show

import (
	"os/exec"
	"testing"
	"time"
)

func TestRelative(t *testing.T) {
	now := time.Date(2027, 3, 1, 0, 0, 0, 0, time.UTC)
	for d, want := range map[time.Duration]string{
		-900 * time.Millisecond: "now", 45 * time.Second: "in 45s", -200 * time.Second: "3m20s ago",
		time.Hour - time.Second: "in 1h", -(50*time.Hour + 10*time.Minute): "2d2h ago", 200 * time.Hour: "in 8d",
	} {
		if got := Relative(now.Add(d), now); got != want {
			t.Errorf("%s is %q", d, got)
		}
	}
	if got := Relative(now.AddDate(900, 0, 0), now); got != "in 900 years" {
		t.Errorf("a time beyond any duration is %q", got)
	}
}

func TestWordSurvivesAShell(t *testing.T) {
	for _, text := range []string{"reports/sales", "", "it's", "a b", "$(id)", "*", "~", "é;x", "a\nb"} {
		if out, err := exec.Command("sh", "-c", "printf '[%s]' "+Word(text)).Output(); string(out) != "["+text+"]" || err != nil {
			t.Errorf("%q comes back as %q, %v", text, out, err)
		}
	}
}
